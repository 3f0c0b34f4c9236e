import type { CallOptions } from "./calls.js";
import type { Connection } from "./connection.js";

import { follow } from "./follow.js";
import { Lane } from "./lane.js";
import type { WorldSchema, WorldStats, Warning } from "./protocol.js";
import { Replica } from "./replica.js";
import {
  decodeEntity,
  decodeQuery,
  decodeWrite,
  tablesOf,
  type EntityData,
  type Result,
} from "./results.js";
import { subscribe, type Subscription } from "./subscription.js";
import type { Table } from "./table.js";
import {
  encodeParameters,
  encodeValue,
  wellFormed,
  type Argument,
  type Entity,
  type StatementParameters,
} from "./values.js";
import { eventsIn, WatchSource, type EventOrGap, type Update, type WatchOptions } from "./watch.js";

export interface ExecuteOptions extends CallOptions {
  /** Fails with `CONFLICT` unless the world is at this revision. */
  ifRevision?: bigint;
  /** Does everything, answers, and undoes it. */
  dryRun?: boolean;
}

export interface StartOptions extends CallOptions {
  /** 1 / rate, unless it is given. */
  dt?: number;
}

/** The rows of a script's last `SELECT`, and all else that it gave. */
export type QueryResult = Table & {
  readonly revision: bigint;
  readonly warnings: readonly Warning[];
  readonly tables: readonly Table[];
};

type Following = Pick<CallOptions, "signal">;

/**
 * A world in a server. Its writes are applied in the order of their calls, each once, whether or not
 * they are awaited. Its reads wait for nothing, so await a write to see it.
 */
export class RemoteWorld {
  readonly #connection: Connection;
  readonly #writes: Lane;
  #readsOfPlayer: Lane | undefined;
  readonly #address: { world: string; epoch: bigint };

  /** @internal */
  constructor(connection: Connection, name: string, epoch: bigint) {
    this.#connection = connection;
    this.#writes = new Lane(connection);
    this.#address = { world: name, epoch };
  }

  get name(): string {
    return this.#address.world;
  }

  /** Calls fail with `EPOCH_CHANGED` once another world has the name, whose handles mean other entities. */
  get epoch(): bigint {
    return this.#address.epoch;
  }

  /** Runs statements that only read, on one revision. */
  async query(
    select: string,
    parameters: StatementParameters = {},
    options?: CallOptions,
  ): Promise<QueryResult> {
    const value = this.#script(select, parameters);
    const { table, revision, warnings, statements } = decodeQuery(
      await this.#reads().call({ case: "query", value }, "query", options),
    );
    return Object.assign(table, { revision, warnings, tables: tablesOf(statements) });
  }

  /** Commits a script whole, or not at all. */
  async execute(
    statements: string,
    parameters: StatementParameters = {},
    options: ExecuteOptions = {},
  ): Promise<Result> {
    const value = {
      ...this.#script(statements, parameters),
      ifRevision: options.ifRevision,
      dryRun: options.dryRun,
    };
    return decodeWrite(await this.#writes.call({ case: "execute", value }, "write", options));
  }

  /** Runs a procedure or a named query. A whole component is an array of its elements. For options, `execute` a `CALL`. */
  async call(procedure: string, ...args: Argument[]): Promise<Result> {
    const call = {
      procedure,
      arguments: args.map((value, i) => encodeValue(value, `argument ${i + 1} of ${procedure}`)),
    };
    const value = { ...this.#address, steps: [{ op: { case: "call" as const, value: call } }] };
    return decodeWrite(await this.#writes.call({ case: "apply", value }, "write"));
  }

  /** Runs the systems once. */
  async tick(dt = 1, options?: CallOptions): Promise<void> {
    await this.#writes.call({ case: "tick", value: { ...this.#address, dt } }, "write", options);
  }

  /** Has the server tick the world so many times a second. */
  async start(rate: number, { dt, ...options }: StartOptions = {}): Promise<void> {
    await this.#writes.call(
      { case: "run", value: { ...this.#address, rate, dt } },
      "world",
      options,
    );
  }

  async pause(options?: CallOptions): Promise<void> {
    await this.#writes.call({ case: "pause", value: this.#address }, "world", options);
  }

  /** Stops a call that `stats` has listed. */
  async cancel(id: bigint): Promise<void> {
    await this.#reads().call({ case: "cancel", value: { ...this.#address, id } }, "world");
  }

  /** The result of a `SELECT` or a named query, and then each change to it. */
  async watch(
    select: string,
    parameters: StatementParameters = {},
    options: WatchOptions = {},
  ): Promise<Subscription<Update>> {
    return this.#watch(select, parameters, options, (update) => [update]);
  }

  /** Each event that the query finds from now on, once and in order. */
  async events(
    select: string,
    parameters: StatementParameters = {},
    options: Omit<WatchOptions, "progress"> = {},
  ): Promise<Subscription<EventOrGap>> {
    return this.#watch(select, parameters, options, eventsIn);
  }

  /** A copy of the query's result that keeps itself current. */
  async replicate(
    select: string,
    parameters: StatementParameters = {},
    options: Omit<WatchOptions, "resume"> = {},
  ): Promise<Replica> {
    return Replica.of(await this.watch(select, parameters, { ...options, resume: undefined }));
  }

  /** All that an entity has, by its handle or its name. */
  async get(entity: Entity | string, options?: CallOptions): Promise<EntityData> {
    return decodeEntity((await this.#reads().call(this.#get(entity), "get", options))[0]);
  }

  async schema(options?: CallOptions): Promise<WorldSchema> {
    return (
      await this.#reads().call({ case: "describe", value: this.#address }, "describe", options)
    )[0];
  }

  async stats(options?: CallOptions): Promise<WorldStats> {
    return (
      await this.#reads().call({ case: "getStats", value: this.#address }, "getStats", options)
    )[0];
  }

  /** What `get` gives, and again whenever that differs. It fails with `ENTITY_NOT_FOUND` once the entity is gone. */
  async followEntity(
    entity: Entity | string,
    { signal }: Following = {},
  ): Promise<Subscription<EntityData>> {
    return follow(this.#connection, this.#get(entity), decodeEntity, signal);
  }

  async followSchema({ signal }: Following = {}): Promise<Subscription<WorldSchema>> {
    return follow(
      this.#connection,
      { case: "describe", value: this.#address },
      (schema: WorldSchema) => schema,
      signal,
    );
  }

  async followStats({ signal }: Following = {}): Promise<Subscription<WorldStats>> {
    return follow(
      this.#connection,
      { case: "getStats", value: this.#address },
      (stats: WorldStats) => stats,
      signal,
    );
  }

  /** As the CLI prints it. */
  async hash(options?: CallOptions): Promise<string> {
    const [{ hash }] = await this.#reads().call(
      { case: "getHash", value: this.#address },
      "getHash",
      options,
    );
    return hash.toString(16).padStart(16, "0");
  }

  /** The bytes of a file for `Client.restore` or `orrery restore`, in parts. */
  async backup(options?: CallOptions): Promise<Uint8Array[]> {
    const parts = await this.#reads().call(
      { case: "backup", value: this.#address },
      "backup",
      options,
    );
    return parts.map((part) => part.data);
  }

  // The server lets a player have few lanes, and few queries at once.
  #reads(): Lane {
    if (!this.#connection.access?.player) return new Lane(this.#connection);
    return (this.#readsOfPlayer ??= new Lane(this.#connection));
  }

  #script(statements: string, parameters: StatementParameters) {
    return {
      ...this.#address,
      statements: wellFormed(statements, "the script"),
      parameters: encodeParameters(parameters),
    };
  }

  #get(entity: Entity | string) {
    const which =
      typeof entity === "string"
        ? { case: "name" as const, value: entity }
        : { case: "bits" as const, value: entity.bits };
    return { case: "get" as const, value: { ...this.#address, which, all: true } };
  }

  #watch<T>(
    select: string,
    parameters: StatementParameters,
    options: WatchOptions,
    itemsOf: (update: Update) => T[],
  ): Promise<Subscription<T>> {
    const source = new WatchSource(
      this.#connection.options.maxResultBytes,
      this,
      select,
      parameters,
      options,
      itemsOf,
    );
    return subscribe(this.#connection, source, options.signal);
  }
}
