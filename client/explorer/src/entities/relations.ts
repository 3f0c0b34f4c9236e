import { quoteName } from "orrery";
import type { WorldSchema } from "orrery/protocol";
import { quoteField, scalarOf, schemasOf, subscriptsOf } from "../text/fields.js";

/** A field by which entities point at others. */
export interface Relation {
  /** Such as `Parent.entity`. */
  readonly name: string;
  readonly isRef: boolean;
  /** A condition: the row's entity points at `target`, which is an expression. */
  pointsAt(target: string): string;
  /** A condition: it points at no living entity. */
  readonly pointsNowhere: string;
}

const MOST_ELEMENTS = 64;

/** Refs come first. */
export function relationsOf(schema: WorldSchema): Relation[] {
  const relations = schema.components.flatMap((info) =>
    schemasOf([info]).flatMap((type) => {
      const name = quoteName(type.name);
      const owners = type.options?.isotope
        ? Object.keys(info.isotopes).map((key) => `${name}[${key}]`)
        : [name];
      const fields = type.fields.filter((field) => scalarOf(field.type) === "entity");
      return owners.flatMap((owner) =>
        fields.map((field): Relation => {
          const elements = subscriptsOf(field, MOST_ELEMENTS).map(
            (subscript) => quoteField(field.name) + subscript,
          );
          return {
            name: `${owner}.${quoteField(field.name)}`,
            isRef: field.reference !== undefined,
            pointsAt: (target) =>
              `(${elements.map((element) => `${owner}.${element} = ${target}`).join(" OR ")})`,
            pointsNowhere: elements
              .map((element) => `alive(${owner}?.${element}) IS NOT TRUE`)
              .join(" AND "),
          };
        }),
      );
    }),
  );
  return relations.sort((a, b) => Number(b.isRef) - Number(a.isRef));
}
