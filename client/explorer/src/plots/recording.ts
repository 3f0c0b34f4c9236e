import type { Row, Table, Update, World } from "orrery";
import { messageOf } from "../state/actions.js";
import { SERIES_COLORS } from "../state/theme.js";
import { isNumeric } from "../text/fields.js";
import { cellText } from "../text/format.js";
import { Store } from "../state/store.js";

const MOST_POINTS = 4000;

/** What a result says at one tick: a number for each line. */
function sampleOf({ columns }: Table, rows: readonly Row[], select: string): Map<string, number> {
  const numbers = columns.filter(
    ({ name, type }) => (isNumeric(type) || type === "bool") && name !== "tick",
  );
  // Rows are told apart by their other columns; groups, if they have none, by the first.
  let keys = columns.filter((column) => !numbers.includes(column) && column.name !== "tick");
  if (keys.length === 0 && (rows.length > 1 || /\bGROUP\s+BY\b/i.test(select)))
    keys = numbers.splice(0, 1);
  if (numbers.length === 0) throw new Error("this query has no column of numbers to plot");
  if (rows.length * numbers.length > SERIES_COLORS)
    throw new Error(
      `this would be ${rows.length * numbers.length} lines, and a plot has at most ${SERIES_COLORS}; sum them up, as with avg() or count(*)`,
    );
  return new Map(
    rows.flatMap((row) => {
      const key = keys
        .filter(({ name }) => row[name] !== null && (name !== "id" || typeof row.name !== "string"))
        .map(({ name }) => cellText(row[name] ?? null));
      return numbers.map(
        ({ name }) =>
          [
            [...key, ...(numbers.length > 1 || key.length === 0 ? [name] : [])].join(" "),
            Number(row[name] ?? NaN),
          ] as const,
      );
    }),
  );
}

/** A query's numbers over ticks, from when it is made. A long one keeps fewer of its points. */
export class Recording {
  ticks: number[] = [];
  readonly lines = new Map<string, (number | null)[]>();
  failure: string | undefined;
  /** Grows with each change. */
  readonly version = new Store(0);

  readonly #stop = new AbortController();
  readonly #rows = new Map<unknown, Row>();
  #spacing = 0;

  constructor(
    world: World,
    readonly select: string,
    maxRate: number,
  ) {
    this.#follow(world, maxRate).catch((error: unknown) => {
      this.failure = messageOf(error);
      this.version.value++;
    });
  }

  close(): void {
    this.#stop.abort();
  }

  async #follow(world: World, maxRate: number): Promise<void> {
    let events = 0;
    for await (const update of await world.watch(
      this.select,
      {},
      { maxRate, progress: true, signal: this.#stop.signal },
    )) {
      if (update.tick === undefined) continue;
      this.#add(
        Number(update.tick),
        update.ofEvents
          ? new Map([["events so far", (events += update.enter.length)]])
          : this.#apply(update),
      );
      this.version.value++;
    }
  }

  #apply({ reset, enter, change, leave }: Update): Map<string, number> {
    if (reset) this.#rows.clear();
    if (enter.length > 1000)
      throw new Error(
        "this query has too many rows for a line each; sum them up, as with avg() or count(*)",
      );
    for (const entity of leave) this.#rows.delete(cellText(entity));
    // Only a result that is sent whole can lack handles, or repeat one.
    for (const row of [...enter, ...change])
      this.#rows.set(
        reset && (row.id === undefined || this.#rows.has(cellText(row.id ?? null)))
          ? row
          : cellText(row.id ?? null),
        row,
      );
    return sampleOf(enter, [...this.#rows.values()], this.select);
  }

  #add(tick: number, sample: Map<string, number>): void {
    if (tick < (this.ticks.at(-1) ?? 0)) this.#keepOnly(() => false); // The world was reset.
    // The last point moves on until it is far enough from the one before.
    const replacesLast =
      tick === this.ticks.at(-1) ||
      (this.ticks.at(-1) ?? 0) - (this.ticks.at(-2) ?? -Infinity) < this.#spacing;
    const at = this.ticks.length - Number(replacesLast);
    this.ticks[at] = tick;
    for (const label of sample.keys()) {
      // A line that has ended makes room.
      if (!this.lines.has(label) && this.lines.size === SERIES_COLORS)
        this.lines.delete([...this.lines.keys()].find((old) => !sample.has(old))!);
      if (!this.lines.has(label)) this.lines.set(label, new Array<null>(at).fill(null));
    }
    for (const [label, values] of this.lines)
      values[at] = Number.isFinite(sample.get(label)) ? sample.get(label)! : null;
    if (this.ticks.length > MOST_POINTS) this.#keepOnly((_, i) => i % 2 === 0);
  }

  #keepOnly(keeps: (_: unknown, index: number) => boolean): void {
    this.ticks = this.ticks.filter(keeps);
    for (const [label, values] of this.lines) this.lines.set(label, values.filter(keeps));
    this.#spacing = ((this.ticks.at(-1) ?? 0) - (this.ticks[0] ?? 0)) / (MOST_POINTS / 2);
  }
}
