import type { Row, Update, RemoteWorld } from "orrery";
import { messageOf } from "../state/actions.js";
import { SERIES_COLORS } from "../state/theme.js";

import { cellText } from "../text/format.js";
import { Store } from "../state/store.js";
import { groupingOf, sampleOf } from "./lines.js";

const MOST_POINTS = 4000;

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
    world: RemoteWorld,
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

  async #follow(world: RemoteWorld, maxRate: number): Promise<void> {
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
    return sampleOf(enter.columns, [...this.#rows.values()], groupingOf(this.select));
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
