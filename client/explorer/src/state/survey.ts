import type { WorldSchema, WorldStats } from "orrery/protocol";
import { useMemo, useRef } from "preact/hooks";
import { elementsOf, isNumeric, tagsOf, type Element } from "../text/fields.js";
import { usePart } from "./store.js";
import { useWorld } from "./world.js";

const PLACE = /pos|global|cell|home|patch|place|coord|transform|location|site|^at$/i;
const MOTION = /vel|speed|dir|force|acc|heading/i;
const AXES = [
  [/(^|[._])x$/i, /(^|[._])y$/i],
  [/(^|[._])(lon|lng|longitude|col|column)$/i, /(^|[._])(lat|latitude|row)$/i],
  [/\[0\]$/, /\[1\]$/],
] as const;

export interface Axes {
  readonly x: Element;
  readonly y: Element;
}

/** What the guesses of the view and of the plots both go by. */
export class Survey {
  readonly elements: Element[];

  constructor(
    readonly schema: WorldSchema,
    readonly stats: WorldStats,
  ) {
    const populous = elementsOf(schema).filter(({ type }) => this.holders(type.name) > 0);
    this.elements = populous.sort((a, b) => this.holders(b.type.name) - this.holders(a.type.name));
  }

  holders(component: string): number {
    return Number(this.stats.components.find(({ name }) => name === component)?.entities ?? 0);
  }

  /** How many have all of some components, and lack another. Archetypes don't tell of sparse and indexed ones, so with those it is a guess. */
  count(having: readonly string[], lacking = ""): number {
    const isApart = (name: string): boolean =>
      Boolean(this.stats.components.find((stats) => stats.name === name)?.options?.storage);
    const fitting = this.stats.archetypes.filter(
      ({ components }) =>
        having.every((name) => isApart(name) || components.includes(name)) &&
        !components.includes(lacking),
    );
    const most = Math.min(
      fitting.reduce((sum, { entities }) => sum + Number(entities), 0),
      ...having.filter(isApart).map((name) => this.holders(name)),
    );
    return Math.max(0, most - (isApart(lacking) ? this.holders(lacking) : 0));
  }

  /** The component that most looks like a place. */
  position(): Axes | undefined {
    const score = ({ x }: Axes): number =>
      Number(PLACE.test(x.path.replace(/\.[^.]*$/, ""))) - 2 * Number(MOTION.test(x.path));
    const pairs = this.elements.flatMap((x) =>
      AXES.flatMap(([first, second]) => {
        const y =
          isNumeric(x.scalar) &&
          first.test(x.path) &&
          this.elements.find(
            (other) =>
              other.owner === x.owner && isNumeric(other.scalar) && second.test(other.path),
          );
        return y ? { x, y } : [];
      }),
    );
    return pairs.sort((a, b) => score(b) - score(a))[0];
  }

  /** Elements that say something of an entity besides where it is and where it goes. */
  traits(): Element[] {
    return this.elements.filter(
      ({ path, scalar }) =>
        (isNumeric(scalar) || scalar === "bool") && !MOTION.test(path) && !/\.[xyz]$/i.test(path),
    );
  }

  /** An element of the first vector that looks like one. */
  velocity(): Element | undefined {
    return this.elements.find(
      ({ type }) => MOTION.test(type.name) && type.fields.every((field) => isNumeric(field.type)),
    );
  }

  /** The tags that tell these entities apart, or may come to. */
  dividingTags(having: readonly string[], lacking = ""): string[] {
    const all = this.count(having, lacking);
    const divides = (tag: string): boolean => {
      const tagged = this.count([...having, tag], lacking);
      return tagged > 0 ? tagged < all : this.count([tag]) === 0 && this.holders(tag) === 0;
    };
    return tagsOf(this.schema).filter(divides).slice(0, 8);
  }
}

/** Taken anew when the schema changes, or a component gets its first entities; not as they come and go. */
export function useSurvey(): Survey {
  const { schema, stats } = useWorld();
  const everHeld = useRef(new Set<string>()).current;
  const noteHeld = ({ components }: WorldStats): number => {
    for (const { name, entities, bytesPerEntity } of components)
      if (entities > 0n && bytesPerEntity > 0n) everHeld.add(name);
    return everHeld.size;
  };
  const held = usePart(stats, noteHeld);
  // eslint-disable-next-line react-hooks/exhaustive-deps -- `held` stands for the part of the stats that counts.
  return useMemo(() => new Survey(schema, stats.value), [schema, stats, held]);
}
