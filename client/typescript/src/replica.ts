import { asOrreryError, OrreryError } from "./errors.js";
import type { TickFailure } from "./protocol.js";
import { RowStore } from "./row_store.js";
import type { Subscription } from "./subscription.js";
import type { Row, Table } from "./table.js";
import type { Entity } from "./values.js";
import { hasRows, type Update } from "./watch.js";

interface Listener {
  onUpdate: (update: Update) => void;
  onError: ((error: OrreryError) => void) | undefined;
}

/** A copy of a query's result that keeps itself current. It is always at one whole revision. */
export class Replica {
  readonly #updates: Subscription<Update>;
  readonly #listeners = new Set<Listener>();
  #rows: RowStore;
  #last: Update;
  #error: OrreryError | undefined;

  private constructor(updates: Subscription<Update>, first: Update) {
    [this.#updates, this.#rows, this.#last] = [updates, new RowStore(first.enter), first];
    void this.#follow();
  }

  /** @internal */
  static async of(updates: Subscription<Update>): Promise<Replica> {
    const { value: first } = await updates.next();
    if (first === undefined) throw new OrreryError("CANCELLED", "the call was cancelled");
    if (!first.ofEvents) return new Replica(updates, first);
    updates.close();
    throw new OrreryError(
      "INVALID_STATEMENT",
      "events can't be replicated; use events() or watch()",
    );
  }

  /**
   * The next update overwrites its arrays, so read it anew after an `await`, or keep a `copy()`.
   * Rows that are entities have no order. It throws once the watch has failed.
   */
  get table(): Table {
    if (this.#error !== undefined) throw this.#error;
    return this.#rows.table;
  }

  get revision(): bigint {
    return this.#last.revision;
  }

  /** As in an update. */
  get tick(): bigint | undefined {
    return this.#last.tick;
  }

  /** Likewise. */
  get failure(): TickFailure | undefined {
    return this.#last.failure;
  }

  /** The entity's row, if the result has it. */
  get(entity: Entity): Row | undefined {
    const [table, row] = [this.table, this.#rows.rowOf(entity)];
    return row < 0 ? undefined : table.row(row);
  }

  /** Tells of each later update once it is applied, and of the watch's failure. The function that it gives stops that. */
  subscribe(
    onUpdate: (update: Update) => void,
    onError?: (error: OrreryError) => void,
  ): () => void {
    const listener = { onUpdate, onError };
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** It keeps what it has. */
  close(): void {
    this.#updates.close();
  }

  async #follow(): Promise<void> {
    try {
      for await (const update of this.#updates) {
        if (update.reset) this.#rows = new RowStore(update.enter);
        else if (hasRows(update)) this.#rows.apply(update.leave, update.change, update.enter);
        this.#last = update;
        // Each in a task of its own, which comes before the next update: one that throws is
        // reported as any listener is, and stops nothing.
        for (const { onUpdate } of this.#listeners) queueMicrotask(() => onUpdate(update));
      }
    } catch (thrown) {
      const error = (this.#error = asOrreryError(thrown, "INTERNAL"));
      for (const { onError } of this.#listeners) queueMicrotask(() => onError?.(error));
    }
  }
}
