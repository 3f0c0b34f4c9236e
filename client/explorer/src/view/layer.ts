import { quoteName } from "orrery";
import type { WorldSchema } from "orrery/protocol";
import { schemasOf } from "../text/fields.js";

/** Some entities, and how to draw them. All but the shape are parts of a statement, and may be empty. */
export interface Layer {
  readonly shape: "points" | "cells";
  readonly x: string;
  readonly y: string;
  /** An expression; or components, with commas between them, for a colour each. */
  readonly color: string;
  readonly size: string;
  /** Clauses, such as `WITH Sheep`. */
  readonly filter: string;
}

export const BLANK_LAYER: Layer = {
  shape: "points",
  x: "",
  y: "",
  color: "",
  size: "",
  filter: "",
};
export const MOST_LAYERS = 8;

/** From a link, which may hold anything. */
export function layerFrom(given: unknown): Layer {
  const text = (key: keyof Layer): string => {
    const value = (given as Record<string, unknown> | null)?.[key];
    return typeof value === "string" ? value : "";
  };
  return {
    shape: text("shape") === "cells" ? "cells" : "points",
    x: text("x"),
    y: text("y"),
    color: text("color"),
    size: text("size"),
    filter: text("filter"),
  };
}

export function layersToText(layers: readonly Layer[]): string {
  return JSON.stringify(layers, (_, value: unknown) =>
    value === "" || value === "points" ? undefined : value,
  );
}

/** The components that a colour lists, if it is such a list. */
export function componentsIn(color: string, schema: WorldSchema): string[] | undefined {
  const known = schemasOf([...schema.components, ...schema.kinds]).map(({ name }) => name);
  const listed = (color.match(/("[^"]*"|[^,])+/g) ?? []).map((word) =>
    known.find((name) => [name, quoteName(name)].includes(word.trim())),
  );
  return listed.length > 0 && listed.every((name) => name !== undefined) ? listed : undefined;
}

/** The expressions of its columns, by their names. */
export function itemsOf(
  { shape, x, y, color, size }: Layer,
  components: readonly string[] | undefined,
): [name: string, expression: string][] {
  const byComponent =
    components &&
    `CASE ${components.map((name, i) => `WHEN has(${quoteName(name)}) THEN ${i}`).join(" ")} END::u8`;
  return Object.entries({
    x,
    y,
    color: byComponent ?? color,
    size: shape === "points" ? size : "",
  }).filter(([, expression]) => expression);
}

/** Whether x and y are lengths in one space, so that a circle should stay one. */
export function isSpatial({ shape, x, y }: Layer): boolean {
  return (
    shape === "cells" ||
    [x, y].every((axis) => /([._]([xyz]|lon|lng|lat|longitude|latitude)|\[[012]\])$/i.test(axis))
  );
}
