import type { Entity, Replica, Row, RemoteWorld } from "orrery";
import type { WorldSchema } from "orrery/protocol";
import { messageOf } from "../state/actions.js";
import { union, type Box, type Camera } from "./camera.js";
import { componentsIn, itemsOf, type Layer } from "./layer.js";
import { marksOf, nearest, type Marks } from "./marks.js";
import { selectFor } from "./query.js";
import { ColorScale, Extent } from "./scales.js";

/** One layer, and its rows as they come. */
export class LiveLayer {
  readonly colorScale: ColorScale;
  replica: Replica | undefined;
  failure: string | undefined;
  readonly #sizeScale = new Extent();
  readonly #components: string[] | undefined;
  #marks: Marks | undefined;

  constructor(
    readonly layer: Layer,
    schema: WorldSchema,
  ) {
    this.#components = componentsIn(layer.color, schema);
    this.colorScale = new ColorScale(this.#components);
  }

  get isLoading(): boolean {
    return (
      this.layer.x !== "" &&
      this.layer.y !== "" &&
      this.replica === undefined &&
      this.failure === undefined
    );
  }

  async follow(
    world: RemoteWorld,
    maxRate: number,
    signal: AbortSignal,
    onChange: () => void,
  ): Promise<void> {
    if (!this.isLoading) return;
    const changed = (): void => {
      this.#marks = undefined;
      onChange();
    };
    try {
      const select = await selectFor(
        world,
        itemsOf(this.layer, this.#components),
        this.layer.filter,
        signal,
      );
      const replica = (this.replica = await world.replicate(select, {}, { maxRate, signal }));
      changed();
      await new Promise((_, fail) => replica.subscribe(changed, fail));
    } catch (error) {
      [this.replica, this.failure] = [undefined, messageOf(error)];
      if (!signal.aborted) changed();
    }
  }

  /** Worked out when it is first asked for, so an update that is never drawn costs little. */
  get marks(): Marks | undefined {
    if (this.replica === undefined || this.failure !== undefined) return undefined;
    try {
      this.#marks ??= marksOf(
        this.replica.table,
        this.layer.shape,
        this.colorScale,
        this.#sizeScale,
      );
    } catch (error) {
      this.failure = messageOf(error);
      this.replica.close();
    }
    return this.#marks;
  }

  /** The columns that an entity is drawn by, under their expressions. */
  describe(row: Row): [string, Row[string]][] {
    const { x, y, color, size } = this.layer;
    const listed = this.#components && (this.#components[row.color as number] ?? "none");
    const named: [string, Row[string] | undefined][] = [
      [x, row.x],
      [y, row.y],
      listed ? ["has", listed] : [color, row.color],
      [size, row.size],
    ];
    return named.flatMap(([name, value]) => (value === undefined ? [] : [[name, value]]));
  }
}

export interface Hit {
  readonly entity: Entity;
  readonly values: [string, Row[string]][];
}

export function boundsOf(layers: readonly LiveLayer[]): Box | undefined {
  return layers.reduce<Box | undefined>((box, layer) => union(box, layer.marks?.bounds), undefined);
}

/** What is drawn at a pixel, or within `reach` of it. Later layers lie on top. */
export function hitAt(
  layers: readonly LiveLayer[],
  camera: Camera,
  at: readonly [number, number],
  reach: number,
): Hit | undefined {
  for (const layer of [...layers].reverse()) {
    const { marks, replica } = layer;
    const index = marks
      ? nearest(
          marks,
          camera,
          at,
          marks.cell ? Math.max(1, (marks.cell * camera.scaleX) / 2) : reach,
        )
      : -1;
    const row = index < 0 ? undefined : replica?.table.row(index);
    if (row) return { entity: row.id as Entity, values: layer.describe(row) };
  }
  return undefined;
}
