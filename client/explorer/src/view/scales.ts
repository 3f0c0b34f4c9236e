// From a column's values to colours and sizes. A scale lasts from update to update, so that a colour
// keeps its meaning.

import type { Column } from "orrery";
import { SERIES_COLORS } from "../state/theme.js";
import { cellText } from "../text/format.js";

/** A colour is an index into a palette: a shade of the ramp, one of the series' colours, or one of these. */
export const SHADES = 200;
export const FIRST_SERIES = SHADES;
export const MISSING = FIRST_SERIES + SERIES_COLORS;

export type Legend =
  | { kind: "none" }
  | { kind: "ramp"; low: number; high: number; isDate: boolean }
  | { kind: "classes"; labels: readonly string[]; hasOthers: boolean };

export function isQuantity({ type }: Column): boolean {
  return /^([iuf]\d+|date)$/.test(type);
}

/** NaN where it is null. */
export function numbersOf({ values, nulls }: Column): ArrayLike<number> {
  const isBig = values instanceof BigInt64Array || values instanceof BigUint64Array;
  if (!isBig && nulls === undefined) return values as ArrayLike<number>;
  const numbers = new Float64Array(values.length);
  for (let i = 0; i < numbers.length; i++) numbers[i] = nulls?.[i] ? NaN : Number(values[i]);
  return numbers;
}

/** Of the finite ones. The first is above the second if there are none. */
export function extentOf(numbers: ArrayLike<number>): [number, number] {
  let [low, high] = [Infinity, -Infinity];
  for (let i = 0; i < numbers.length; i++) {
    const number = numbers[i]!;
    if (number < low && number > -Infinity) low = number;
    if (number > high && number < Infinity) high = number;
  }
  return [low, high];
}

/** It grows with the values at once, and shrinks only when they take a small part of it. */
export class Extent {
  low = Infinity;
  high = -Infinity;

  /** Each as a share from 0 to 1, or NaN. */
  sharesOf(numbers: ArrayLike<number>): Float32Array {
    const [low, high] = extentOf(numbers);
    const isKept = high - low >= (this.high - this.low) / 4;
    [this.low, this.high] = isKept
      ? [Math.min(low, this.low), Math.max(high, this.high)]
      : [low, high];
    const [from, span] = [this.low, this.high - this.low];
    // Differences that small are rounding errors.
    const isFlat = !(span > 1e-9 * Math.abs(from));
    const shares = new Float32Array(numbers.length);
    for (let i = 0; i < shares.length; i++) {
      const above = numbers[i]! - from;
      shares[i] = isFlat ? above * 0 + 0.5 : Math.min(1, Math.max(0, above / span));
    }
    return shares;
  }
}

export class ColorScale {
  legend: Legend = { kind: "none" };
  readonly #extent = new Extent();
  readonly #classes = new Map<unknown, number>();
  readonly #labels: string[] = [];

  /** @param components If given, the column has their numbers. */
  constructor(private readonly components: readonly string[] | undefined) {}

  colorsOf(column: Column | undefined, rows: number): Uint8Array {
    const colors = new Uint8Array(rows).fill(FIRST_SERIES);
    if (column === undefined) return colors;
    if (this.components === undefined && isQuantity(column)) {
      const shares = this.#extent.sharesOf(numbersOf(column));
      for (let i = 0; i < rows; i++)
        colors[i] = shares[i]! >= 0 ? shares[i]! * (SHADES - 1) : MISSING;
      this.legend = {
        kind: "ramp",
        low: this.#extent.low,
        high: this.#extent.high,
        isDate: column.type === "date",
      };
      return colors;
    }
    const isBool = column.type === "bool";
    const labels = this.components ?? (isBool ? ["true", "false"] : undefined);
    let hasOthers = false;
    for (let i = 0; i < rows; i++) {
      const number = column.nulls?.[i]
        ? SERIES_COLORS
        : labels
          ? (column.values[i] as number) ^ Number(isBool)
          : this.#classOf(column, i);
      colors[i] = FIRST_SERIES + Math.min(number, SERIES_COLORS);
      hasOthers ||= number >= SERIES_COLORS;
    }
    this.legend = {
      kind: "classes",
      labels: (labels ?? this.#labels).slice(0, SERIES_COLORS),
      hasOthers,
    };
    return colors;
  }

  #classOf(column: Column, row: number): number {
    const key =
      column.type === "string" || column.type === "entity"
        ? column.values[row]
        : cellText(column.get(row));
    if (!this.#classes.has(key) && this.#classes.size < SERIES_COLORS)
      this.#classes.set(key, this.#labels.push(cellText(column.get(row))) - 1);
    return this.#classes.get(key) ?? SERIES_COLORS;
  }
}
