import { expectRoom, type CallInit, type Response } from "./calls.js";
import { OrreryError } from "./errors.js";
import type { Header } from "./generated/orrery/v1/data_pb.js";
import type { WatchResponse } from "./generated/orrery/v1/watches_pb.js";

import { decodeHandles, decodeTable } from "./packed.js";
import type { TickFailure } from "./protocol.js";
import type { Source } from "./subscription.js";
import { Column, Table, type Row } from "./table.js";
import { encodeParameters, Entity, wellFormed, type StatementParameters } from "./values.js";

export interface WatchOptions {
  /** At most so many updates a second. */
  maxRate?: number;
  /** Also gives the updates that only say how far the world is. */
  progress?: boolean;
  /** Goes on after an update that an earlier watch of this very query gave, or after the last event of a commit. */
  resume?: Pick<Update, "revision" | "epoch">;
  /** Closes it. */
  signal?: AbortSignal;
}

/** Takes a copy of a query's result to a later revision. */
export interface Update {
  readonly revision: bigint;
  readonly epoch: bigint;
  /** The ticks that the world had completed. A player is not told. */
  readonly tick: bigint | undefined;
  /** Forget all rows: `enter` is the whole result. */
  readonly reset: boolean;
  readonly enter: Table;
  /** Whole rows, which replace those with the same `id`. */
  readonly change: Table;
  /** The entities that are gone. */
  readonly leave: Column;
  /** From a tick that failed, and so paused the world, until one succeeds. */
  readonly failure: TickFailure | undefined;
  /** The rows of `enter` are events, each of which comes once. */
  readonly ofEvents: boolean;
  /** For each event, the revision of its commit. */
  readonly revisions: readonly bigint[];
  /** Events before these were missed, since the world no longer keeps them. */
  readonly gap: boolean;
}

/** One event; or word that some were missed, since the world no longer keeps them. */
export type EventOrGap =
  { gap: false; revision: bigint; epoch: bigint; fields: Row } | { gap: true };

export function eventsIn(update: Update): EventOrGap[] {
  if (hasRows(update) && !update.ofEvents)
    throw new OrreryError(
      "INVALID_STATEMENT",
      "this query gives no events; use watch or replicate",
    );
  const events = update.revisions.map((revision, row) => ({
    gap: false as const,
    revision,
    epoch: update.epoch,
    fields: update.enter.row(row),
  }));
  return update.gap ? [{ gap: true }, ...events] : events;
}

function namesHandle(value: unknown): boolean {
  if (typeof value === "string") return /\b\d+v\d+\b/.test(value);
  return value instanceof Entity || (Array.isArray(value) && value.some(namesHandle));
}

/** Joins a watch's messages into whole updates, and remembers where to resume. */
export class WatchSource<T> implements Source<T> {
  readonly call: CallInit;
  readonly #namesHandles: boolean;
  #epoch: bigint;
  #resume: Pick<Header, "revision" | "epoch"> | undefined;
  #parts: WatchResponse[] = [];
  #bytes = 0;
  #last: Update | undefined;
  #failure: TickFailure | undefined;
  #noRows = new Table([], 0);

  constructor(
    private readonly maxBytes: number,
    world: { name: string; epoch: bigint },
    select: string,
    parameters: StatementParameters,
    private readonly options: WatchOptions,
    private readonly itemsOf: (update: Update) => T[],
  ) {
    const value = {
      world: world.name,
      select: wellFormed(select, "the query"),
      parameters: encodeParameters(parameters),
      maxRate: options.maxRate,
      heartbeatMs: options.progress ? 0 : 60_000,
    };
    this.call = { request: { case: "watch", value } };
    this.#namesHandles = [select, ...Object.values(parameters)].some(namesHandle);
    this.#epoch = world.epoch;
    if (options.resume)
      this.#resume = { revision: options.resume.revision, epoch: options.resume.epoch };
  }

  resume(): CallInit {
    [this.#parts, this.#bytes, this.#failure] = [[], 0, undefined];
    return { request: { case: "watch", value: { epoch: this.#epoch, resume: this.#resume } } };
  }

  take(response: Response, bytes: number): T[] | undefined {
    if (response.case !== "watch") return undefined;
    expectRoom(this.maxBytes, (this.#bytes += bytes));
    this.#parts.push(response.value);
    if (response.value.more) return undefined;

    const [before, update] = [this.#last, this.#join(this.#parts[0]!, response.value)];
    [this.#parts, this.#bytes] = [[], 0];
    this.#last = { ...update, enter: this.#noRows, change: this.#noRows, revisions: [] };
    this.#resume = { revision: update.revision, epoch: update.epoch };
    // Another epoch then gives a reset, unless a handle of this one could be taken for another entity.
    if (!this.#namesHandles) this.#epoch = 0n;
    const isNews = hasRows(update) || update.failure?.message !== before?.failure?.message;
    return isNews || this.options.progress ? this.itemsOf(update) : [];
  }

  #join(first: WatchResponse, last: WatchResponse): Update {
    const parts = this.#parts;
    const tableOf = (list: "enter" | "change"): Table => {
      const pieces = parts.flatMap((part) => part[list] ?? []);
      return pieces.length > 0 ? decodeTable(pieces) : this.#noRows;
    };
    const enter = tableOf("enter");
    if (first.reset || this.#noRows.columns.length === 0)
      this.#noRows = new Table(
        enter.columns.map(({ name, type, values }) => new Column(name, type, values.slice(0, 0))),
        0,
      );
    if (last.resumed || last.failure) this.#failure = last.failure;
    return {
      revision: last.header?.revision ?? 0n,
      epoch: last.header?.epoch ?? 0n,
      tick: last.tick ?? this.#last?.tick,
      reset: first.reset,
      enter,
      change: tableOf("change"),
      leave: decodeHandles(
        "id",
        parts.flatMap((part) => part.leave?.packed ?? []),
      ),
      failure: this.#failure,
      // An update that only says how far the world is has no flags.
      ofEvents: first.ofEvents || (!first.reset && this.#last?.ofEvents === true),
      revisions: parts.flatMap((part) => part.revisions),
      gap: first.gap,
    };
  }
}

/** Whether it changes the copy. */
export function hasRows(update: Update): boolean {
  return update.reset || update.enter.length + update.change.length + update.leave.length > 0;
}
