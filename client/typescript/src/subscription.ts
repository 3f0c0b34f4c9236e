import { cancelled, CREDIT, encodeCall, type CallInit, type Response } from "./calls.js";
import type { Connection, LaneListener } from "./connection.js";
import { asOrreryError, decodeError, type OrreryError } from "./errors.js";
import type { Reply } from "./generated/orrery/v1/service_pb.js";

import { joined } from "./packed.js";

/**
 * What the server sends until it is told to stop. Read it with `for await`; leaving the loop closes
 * it. It goes on after a broken connection. While it is not read, the server soon stops sending.
 */
export interface Subscription<T> extends AsyncIterableIterator<T, undefined> {
  /** Ends the loop that reads it. */
  close(): void;
}

/** Turns one call's responses into items. */
export interface Source<T> {
  readonly call: CallInit;
  /** Forgets any half of an item, and gives what to add to the call so that it goes on from the last whole one. */
  resume(): CallInit;
  /** Gives the items that are now whole, or nothing if the response is only a part. */
  take(response: Response, bytes: number): T[] | undefined;
}

const RETRY_MS = 200;

/** Resolves once the server has answered, so that nothing later is missed. */
export function subscribe<T>(
  connection: Connection,
  source: Source<T>,
  signal?: AbortSignal,
): Promise<Subscription<T>> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) throw cancelled(signal);
    const stream: Stream<T> = new Stream(connection, source, signal, (error) =>
      error ? reject(error) : resolve(stream),
    );
  });
}

class Stream<T> implements Subscription<T>, LaneListener {
  hasBegun = false;
  readonly #connection: Connection;
  readonly #source: Source<T>;
  readonly #request: Uint8Array;
  readonly #signal: AbortSignal | undefined;
  readonly #onBegun: (error?: OrreryError) => void;
  readonly #tag: bigint;
  #items: T[] = [];
  #taken = 0;
  #owedCredit = 0;
  #wakers: (() => void)[] = [];
  #ended = false;
  #error: OrreryError | undefined;
  #retry: ReturnType<typeof setTimeout> | undefined;

  constructor(
    connection: Connection,
    source: Source<T>,
    signal: AbortSignal | undefined,
    onBegun: (error?: OrreryError) => void,
  ) {
    [this.#connection, this.#source, this.#signal, this.#onBegun] = [
      connection,
      source,
      signal,
      onBegun,
    ];
    this.#request = encodeCall(source.call);
    this.#tag = connection.attach(this);
    signal?.addEventListener("abort", this.close);
    if (connection.state === "connected") this.onConnected();
  }

  get unansweredBytes(): number {
    return this.hasBegun ? 0 : this.#request.length;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  async next(): Promise<IteratorResult<T, undefined>> {
    while (this.#taken === this.#items.length) {
      if (this.#error !== undefined) throw this.#error;
      if (this.#ended) return { done: true, value: undefined };
      await new Promise<void>((wake) => this.#wakers.push(wake));
    }
    const value = this.#items[this.#taken++] as T;
    if (this.#taken === this.#items.length) [this.#items, this.#taken] = [[], 0];
    this.#giveCredit();
    return { done: false, value };
  }

  return(): Promise<IteratorResult<T, undefined>> {
    this.close();
    return this.next();
  }

  readonly close = (): void => {
    this.#onBegun(this.#signal?.aborted ? cancelled(this.#signal) : undefined);
    [this.#items, this.#taken, this.#error] = [[], 0, undefined];
    this.#end();
  };

  onConnected(): void {
    clearTimeout(this.#retry);
    this.hasBegun = false;
    this.#owedCredit = 0;
    this.#connection.send(
      joined([
        this.#request,
        encodeCall({ ...this.#source.resume(), tag: this.#tag, credit: CREDIT }),
      ]),
    );
  }

  onReply({ response, last }: Reply, bytes: number): void {
    this.hasBegun = true;
    if (last) {
      if (response.case === "error" && response.value.reason !== "UNAVAILABLE")
        return this.onFailure(decodeError(response.value));
      this.#retry = setTimeout(() => this.onConnected(), RETRY_MS);
      return;
    }
    try {
      const items = this.#source.take(response, bytes);
      for (const item of items ?? []) this.#items.push(item);
      if (items !== undefined) this.#onBegun();
    } catch (thrown) {
      return this.onFailure(asOrreryError(thrown, "INTERNAL"));
    }
    this.#owedCredit++;
    this.#giveCredit();
    this.#wake();
  }

  /** The items that have come are still read first. */
  onFailure(error: OrreryError): void {
    this.#onBegun(error);
    if (this.#connection.state !== "closed") this.#error = error;
    this.#end();
  }

  #giveCredit(): void {
    if (this.#ended || this.#items.length > 0 || this.#owedCredit < CREDIT / 2) return;
    this.#connection.send(encodeCall({ tag: this.#tag, credit: this.#owedCredit }));
    this.#owedCredit = 0;
  }

  #end(): void {
    this.#ended = true;
    clearTimeout(this.#retry);
    this.#signal?.removeEventListener("abort", this.close);
    this.#connection.detach(this.#tag, true);
    this.#wake();
  }

  #wake(): void {
    for (const wake of this.#wakers.splice(0)) wake();
  }
}
