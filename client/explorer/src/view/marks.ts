import type { Column, Table } from "orrery";
import type { Box, Camera } from "./camera.js";
import type { Layer } from "./layer.js";
import { extentOf, isQuantity, numbersOf, type ColorScale, type Extent } from "./scales.js";

/** One layer's rows, ready to draw. A coordinate may be NaN. */
export interface Marks {
  readonly x: ArrayLike<number>;
  readonly y: ArrayLike<number>;
  readonly colors: Uint8Array;
  /** From 0 to 1. */
  readonly sizes: Float32Array | undefined;
  /** For a grid: how wide a cell is. */
  readonly cell: number | undefined;
  readonly bounds: Box | undefined;
}

function single(table: Table, name: string): Column | undefined {
  const column = table.columns.find((column) => column.name === name);
  if (column ? column.width > 1 : table.columns.some((other) => other.name.startsWith(`${name}.`)))
    throw new Error(`${name} has several values for an entity; name one field or element`);
  return column;
}

function quantity(table: Table, name: string): ArrayLike<number> | undefined {
  const column = single(table, name);
  if (column && !isQuantity(column) && column.type !== "bool")
    throw new Error(`${name} must be a number, not ${column.type}`);
  return column && numbersOf(column);
}

/** The least distance between two of the rows that lie side by side, or from the lowest. */
function spacingOf(numbers: ArrayLike<number>, low: number): number {
  let least = Infinity;
  for (let i = 0, last = low; i < numbers.length; last = numbers[i++]!) {
    const gap = Math.min(numbers[i]! - low || Infinity, Math.abs(numbers[i]! - last) || Infinity);
    if (gap > 0 && gap < least) least = gap;
  }
  return least;
}

export function marksOf(
  table: Table,
  shape: Layer["shape"],
  colors: ColorScale,
  sizes: Extent,
): Marks {
  const [x = [], y = [], size] = ["x", "y", "size"].map((name) => quantity(table, name));
  const [[x0, x1], [y0, y1]] = [extentOf(x), extentOf(y)];
  const spacing = shape === "cells" ? Math.min(spacingOf(x, x0), spacingOf(y, y0)) : undefined;
  const cell = spacing === Infinity ? 1 : spacing;
  const half = (cell ?? 0) / 2;
  return {
    x,
    y,
    colors: colors.colorsOf(single(table, "color"), table.length),
    sizes: size && sizes.sharesOf(size),
    cell,
    bounds:
      x0 <= x1 && y0 <= y1
        ? { x0: x0 - half, x1: x1 + half, y0: y0 - half, y1: y1 + half }
        : undefined,
  };
}

/** The row that is nearest to a place, within `reach`. All is in pixels. -1 if there is none. */
export function nearest(
  { x, y }: Marks,
  camera: Camera,
  at: readonly [number, number],
  reach: number,
): number {
  let [found, least] = [-1, reach];
  for (let i = 0; i < x.length; i++) {
    const distance = Math.max(
      Math.abs(camera.pixelX(x[i]!) - at[0]),
      Math.abs(camera.pixelY(y[i]!) - at[1]),
    );
    if (distance <= least) [found, least] = [i, distance];
  }
  return found;
}
