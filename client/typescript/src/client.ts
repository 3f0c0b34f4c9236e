import type { CallOptions, Request, Response } from "./calls.js";
import { Connection, type ConnectionState, type Platform } from "./connection.js";
import { invalid, type OrreryError } from "./errors.js";
import { follow } from "./follow.js";

import { Lane } from "./lane.js";
import type { ClientOptions } from "./options.js";
import type { Access, Cluster, Diff, Difference, WorldInfo } from "./protocol.js";
import type { Subscription } from "./subscription.js";
import { RemoteWorld } from "./world.js";

export interface SeedOptions extends CallOptions {
  seed?: bigint | number;
}

export interface DropOptions extends CallOptions {
  /** Fails with `EPOCH_CHANGED` unless the world of that name still has it. */
  epoch?: bigint;
}

export interface DifferencesOptions extends CallOptions {
  limit?: number;
}

const PART_BYTES = 1 << 20;

function seedOf(given: bigint | number): bigint {
  const seed = typeof given === "bigint" || Number.isSafeInteger(given) ? BigInt(given) : -1n;
  if (BigInt.asUintN(64, seed) !== seed)
    throw invalid(`a seed is a whole number from 0 to 2^64 - 1, not ${given}`);
  return seed;
}

/** A connection to a server. If it breaks, calls are sent again and apply once, and watches resume. */
export class Client {
  readonly #connection: Connection;
  readonly #playedIn = new Set<string>();

  private constructor(connection: Connection) {
    this.#connection = connection;
    connection.listeners.add(() => this.#joinAgain());
  }

  /** @internal */
  static async connect(
    url: string | URL,
    options: ClientOptions,
    platform: Platform,
  ): Promise<Client> {
    const connection = new Connection(url, options, platform);
    await new Promise<void>((onConnected, onFailure) => {
      const tag = connection.attach({
        hasBegun: false,
        unansweredBytes: 0,
        onConnected: () => {
          connection.detach(tag, false);
          onConnected();
        },
        onReply: () => undefined,
        onFailure,
      });
    });
    return new Client(connection);
  }

  get state(): ConnectionState {
    return this.#connection.state;
  }

  /** Why it is not connected. */
  get error(): OrreryError | undefined {
    return this.#connection.error;
  }

  /** What its token allowed when it last connected. */
  get access(): Access {
    return this.#connection.access!;
  }

  /** Tells when `state`, `error` or `access` may have changed. The function that it gives stops that. */
  subscribe(onChange: () => void): () => void {
    const listener = (): void => onChange();
    this.#connection.listeners.add(listener);
    return () => void this.#connection.listeners.delete(listener);
  }

  /** A world that the server has. A player is present there from then until `close`. */
  async open(name = "default", options?: CallOptions): Promise<RemoteWorld> {
    if (!this.access.player) {
      // A count of all needs no turn, so this works while the world is busy.
      const [{ header }] = await this.#lane().call(
        { case: "count", value: { world: name } },
        "count",
        options,
      );
      return new RemoteWorld(this.#connection, name, header?.epoch ?? 0n);
    }
    const world = await this.#worldFrom(name, { case: "join", value: { world: name } }, options);
    this.#playedIn.add(name);
    return world;
  }

  async create(name: string, { seed = 0, ...options }: SeedOptions = {}): Promise<RemoteWorld> {
    return this.#worldFrom(
      name,
      {
        case: "createWorld",
        value: { world: name, seed: seedOf(seed) },
      },
      options,
    );
  }

  /** A paused copy. Without a seed, it goes on with the same random numbers. */
  async fork(
    name: string,
    to: string,
    { seed, ...options }: SeedOptions = {},
  ): Promise<RemoteWorld> {
    return this.#worldFrom(
      to,
      {
        case: "forkWorld",
        value: { world: name, to, seed: seed === undefined ? undefined : seedOf(seed) },
      },
      options,
    );
  }

  /** A new world, from the bytes of a backup, whole or in parts. */
  async restore(
    name: string,
    backup: Uint8Array | readonly Uint8Array[],
    options?: CallOptions,
  ): Promise<RemoteWorld> {
    const parts: Request[] = [];
    for (const bytes of [backup].flat()) {
      for (let at = 0; at < bytes.length; at += PART_BYTES)
        parts.push({
          case: "restore",
          value: { world: name, data: bytes.subarray(at, at + PART_BYTES), more: true },
        });
    }
    return this.#worldFrom(name, [...parts, { case: "restore", value: { world: name } }], options);
  }

  /** Destroys a world for good.  */
  async drop(name: string, { epoch, ...options }: DropOptions = {}): Promise<void> {
    await this.#lane().call({ case: "dropWorld", value: { world: name, epoch } }, "world", options);
  }

  /** Those that the token may read, by name. */
  async worlds(options?: CallOptions): Promise<WorldInfo[]> {
    return (await this.cluster(options)).worlds;
  }

  /** Those worlds, and the nodes. A server on its own has none. */
  async cluster(options?: CallOptions): Promise<Cluster> {
    return (await this.#lane().call({ case: "listWorlds", value: {} }, "listWorlds", options))[0];
  }

  /** The same, and again whenever it differs. */
  async followCluster({ signal }: Pick<CallOptions, "signal"> = {}): Promise<
    Subscription<Cluster>
  > {
    return follow(
      this.#connection,
      { case: "listWorlds", value: {} },
      (list: Cluster) => list,
      signal,
    );
  }

  /** Settles once that node owns the world. Calls to it wait meanwhile, and none fails. */
  async move(name: string, node: string, options?: CallOptions): Promise<void> {
    await this.#lane().call({ case: "moveWorld", value: { world: name, node } }, "world", options);
  }

  /** Counts the ways in which two worlds differ. Entities are matched by handle. */
  async diff(left: string, right: string, options?: CallOptions): Promise<Diff> {
    return (await this.#lane().call({ case: "diff", value: { left, right } }, "diff", options))[0];
  }

  /** Lists the first differences of their entities. */
  async differences(
    left: string,
    right: string,
    { limit = Infinity, ...options }: DifferencesOptions = {},
  ): Promise<Difference[]> {
    const isEnough = (responses: Response[]): boolean =>
      responses.reduce(
        (rows, part) => rows + (part.case === "diff" ? part.value.rows.length : 0),
        0,
      ) >= limit;
    const parts = await this.#lane().call(
      { case: "diff", value: { left, right, rows: true } },
      "diff",
      options,
      isEnough,
    );
    return parts.flatMap((part) => part.rows).slice(0, limit);
  }

  /** Watches end, and calls without an answer fail. Node doesn't exit while a client is open. */
  close(): void {
    this.#connection.close();
  }

  #lane(): Lane {
    return new Lane(this.#connection);
  }

  async #worldFrom(
    name: string,
    parts: Request | Request[],
    options?: CallOptions,
  ): Promise<RemoteWorld> {
    const [{ header }] = await this.#lane().call(parts, "world", options);
    return new RemoteWorld(this.#connection, name, header?.epoch ?? 0n);
  }

  // Presence belongs to a stream. If this fails, the player's next call says why.
  #joinAgain(): void {
    if (this.state !== "connected") return;
    for (const name of this.#playedIn) this.open(name).catch(() => undefined);
  }
}
