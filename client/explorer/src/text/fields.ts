// A schema's fields, and how statements name them.

import { quoteName } from "orrery";
import type { Field, WorldSchema, Schema } from "orrery/protocol";

export function scalarOf(type: string): string {
  return type.split("[")[0] ?? type;
}

export function isNumeric(type: string): boolean {
  return /^[iuf]\d+$/.test(type);
}

export function schemasOf(infos: readonly { schema?: Schema }[]): Schema[] {
  return infos.flatMap((info) => info.schema ?? []);
}

/** The declaration behind a name that an entity has, such as `Cargo[3]`, and how to spell that name. */
export function componentNamed(
  schema: WorldSchema,
  name: string,
): { type: Schema; spelled: string } | undefined {
  const types = schemasOf([...schema.components, ...schema.kinds]);
  const plain = types.find((type) => type.name === name);
  if (plain !== undefined) return { type: plain, spelled: quoteName(name) };
  const [, base = "", discriminant] = /^(.*)(\[\d+\])$/s.exec(name) ?? [];
  const type = types.find((type) => type.name === base);
  return type && { type, spelled: quoteName(base) + discriminant };
}

export function quoteField(name: string): string {
  return /^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$/.test(name) ? name : quoteName(name);
}

/** One element of a field. */
export interface Element {
  readonly type: Schema;
  readonly field: Field;
  readonly scalar: string;
  /** The component, such as `Cargo[3]`. */
  readonly owner: string;
  /** Such as `Hold.slots[1]`. */
  readonly path: string;
  /** The same, but null for an entity that lacks the component. */
  readonly optionalPath: string;
}

const MOST_OF_ARRAY = 4;

/** Those of all components, as far as the first few of an array. */
export function elementsOf(schema: WorldSchema): Element[] {
  return schema.components.flatMap(({ schema: type, isotopes }) => {
    if (type === undefined) return [];
    const name = quoteName(type.name);
    const owners = type.options?.isotope
      ? Object.keys(isotopes)
          .slice(0, MOST_OF_ARRAY)
          .map((key) => `${name}[${key}]`)
      : [name];
    return owners.flatMap((owner) =>
      type.fields.flatMap((field) =>
        subscriptsOf(field, MOST_OF_ARRAY).map((subscript) => ({
          type,
          field,
          owner,
          scalar: scalarOf(field.type),
          path: `${owner}.${quoteField(field.name)}${subscript}`,
          optionalPath: `${owner}?.${quoteField(field.name)}${subscript}`,
        })),
      ),
    );
  });
}

/** `[0]`, `[1]` and so on; or one that is empty, for a field that is no array. */
export function subscriptsOf(field: Field, most: number): string[] {
  const width = /\[(\d+)\]/.exec(field.type)?.[1];
  return width === undefined
    ? [""]
    : Array.from({ length: Math.min(Number(width), most) }, (_, i) => `[${i}]`);
}

/** Tags and kinds. */
export function tagsOf(schema: WorldSchema): string[] {
  return schemasOf([...schema.kinds, ...schema.components])
    .filter((type) => type.fields.length === 0 && type.name !== "Terminating")
    .map((type) => type.name);
}
