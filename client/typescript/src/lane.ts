import { encodeCall, type CallInit, type Connection, type LaneListener } from "./connection.js";
import { asOrreryError, decodeError, invalid, OrreryError } from "./errors.js";
import type { Reply } from "./generated/orrery/v1/service_pb.js";
import { joined } from "./packed.js";

export interface CallOptions {
  /** Stops the call. A write that has been sent then fails with `OUTCOME_UNKNOWN`. */
  signal?: AbortSignal;
  /** The server stops the call, with no trace, this long after it has begun it. */
  timeoutMs?: number;
}

export type Request = NonNullable<CallInit["request"]>;
export type Response = Reply["response"];
/** The message that one kind of response has. */
export type ResponseOf<K extends Response["case"]> = Extract<Response, { case: K }>["value"];

/** How many replies a call may get ahead of its reader. */
export const CREDIT = 16;

// The server keeps the results of what is in flight, and stops reading while much waits to begin.
const MOST_IN_FLIGHT = { calls: 1024, bytes: 4 << 20 };
const MAX_REQUEST_BYTES = (64 << 20) - 1024;
const WRITES = new Set([
  "execute",
  "apply",
  "tick",
  "createWorld",
  "forkWorld",
  "dropWorld",
  "restore",
]);

export function cancelled(signal: AbortSignal): OrreryError {
  return (signal.reason as Error | undefined)?.name === "TimeoutError"
    ? new OrreryError("DEADLINE_EXCEEDED", "the deadline passed without an answer")
    : new OrreryError("CANCELLED", "the call was cancelled");
}

export function expectRoom(connection: Connection, bytes: number): void {
  const most = connection.options.maxResultBytes ?? 512 << 20;
  if (bytes > most) {
    throw new OrreryError(
      "LIMIT_EXCEEDED",
      `the result is larger than the ${+(most / (1 << 20)).toPrecision(3)} MiB of maxResultBytes; ask for fewer rows or columns`,
    );
  }
}

interface Pending {
  readonly kind: Request["case"];
  readonly parts: readonly Uint8Array[];
  readonly bytes: number;
  /** Of this call, or if it is no write, of the last write before it. */
  readonly sequence: bigint;
  /** Whether these responses are all that is wanted. */
  readonly isEnough?: (responses: Response[]) => boolean;
  readonly settle: (outcome: Response[] | OrreryError) => void;
  firstSentAt?: number;
  isRepeat?: boolean;
}

function outcomeUnknown(cause: OrreryError): OrreryError {
  return new OrreryError(
    "OUTCOME_UNKNOWN",
    `${cause.message}; the write may or may not have been applied`,
  );
}

/**
 * Calls that are done in order, and don't wait for each other's replies. If the connection breaks,
 * those without an answer are sent again. Writes are numbered, so that the server applies each once.
 */
export class Lane implements LaneListener {
  readonly isWatch = false;
  readonly #connection: Connection;
  #writer = 0n;
  #sequence = 0n;
  #tag: bigint | undefined;
  #inFlight: Pending[] = [];
  #bytesInFlight = 0;
  // A set, since it keeps their order and gives up its first cheaply.
  #waiting = new Set<Pending>();
  // Of the oldest call in flight.
  #responses: Response[] = [];
  #responseBytes = 0;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Gives the call's responses of one kind. A call has several parts only if it is too large for one. */
  async call<K extends Response["case"]>(
    parts: Request | Request[],
    expected: K,
    { signal, timeoutMs = 0 }: CallOptions = {},
    isEnough?: Pending["isEnough"],
  ): Promise<[ResponseOf<K>, ...ResponseOf<K>[]]> {
    if (!(timeoutMs >= 0 && timeoutMs < 2 ** 53))
      throw invalid(`timeoutMs is ${timeoutMs}; give 0 for none`);
    const requests = [parts].flat();
    const kind = requests[0]?.case;
    const encoded = requests.map((request) =>
      encodeCall({ request, timeoutMs: BigInt(Math.ceil(timeoutMs)) }),
    );
    if (encoded.some((part) => part.length > MAX_REQUEST_BYTES))
      throw new OrreryError("LIMIT_EXCEEDED", "a request may have at most 64 MiB");
    if (signal?.aborted) throw cancelled(signal);
    this.#tag ??= this.#connection.attach(this);

    const outcome = await new Promise<Response[] | OrreryError>((resolve) => {
      const abort = (): void => this.#withdraw(call, this.#errorFor(call, cancelled(signal!)));
      const call: Pending = {
        kind,
        parts: encoded,
        bytes: encoded.reduce((bytes, part) => bytes + part.length, 0),
        sequence: isWrite(kind) ? ++this.#sequence : this.#sequence,
        isEnough,
        settle: (outcome) => {
          signal?.removeEventListener("abort", abort);
          resolve(outcome);
        },
      };
      signal?.addEventListener("abort", abort);
      this.#waiting.add(call);
      this.#transmit();
    });
    if (outcome instanceof OrreryError) throw outcome;
    const wanted = outcome.flatMap((response) =>
      response.case === expected ? [response.value as ResponseOf<K>] : [],
    );
    if (wanted.length === 0)
      throw new OrreryError("INTERNAL", `the server ended a call of ${kind} without an answer`);
    return wanted as [ResponseOf<K>];
  }

  onConnected(): void {
    this.#takeBack();
    this.#transmit();
  }

  onReply({ response, last }: Reply, bytes: number): void {
    const call = this.#inFlight[0];
    if (call === undefined) return;
    if (response.case === "error") {
      const error = decodeError(response.value);
      // The token may have had the role at the first attempt.
      const isUnclear = error.reason === "PERMISSION_DENIED" && call.isRepeat && isWrite(call.kind);
      return this.#finish(call, isUnclear ? outcomeUnknown(error) : error);
    }
    this.#responses.push(response);
    if (last) return this.#finish(call, this.#responses);
    if (call.isEnough?.(this.#responses)) return this.#withdraw(call, this.#responses);
    try {
      if (call.kind !== "backup") expectRoom(this.#connection, (this.#responseBytes += bytes));
    } catch (thrown) {
      const error = asOrreryError(thrown, "INTERNAL");
      // A write's rows come after its commit.
      return this.#withdraw(
        call,
        isWrite(call.kind)
          ? new OrreryError("RESULT_NOT_KEPT", `this was committed, but ${error.message}`)
          : error,
      );
    }
    if (!isWrite(call.kind) && this.#responses.length % (CREDIT / 2) === 0)
      this.#connection.send(encodeCall({ tag: this.#tag, credit: CREDIT / 2 }));
  }

  onFailure(error: OrreryError): void {
    this.#tag = undefined;
    this.#takeBack();
    for (const call of this.#waiting) call.settle(this.#errorFor(call, error));
    this.#waiting.clear();
  }

  #errorFor(call: Pending, cause: OrreryError): OrreryError {
    return isWrite(call.kind) && call.firstSentAt !== undefined ? outcomeUnknown(cause) : cause;
  }

  /** The calls in flight will get no reply, and so wait again. */
  #takeBack(): void {
    this.#waiting = new Set([...this.#inFlight, ...this.#waiting]);
    [this.#inFlight, this.#bytesInFlight, this.#responses, this.#responseBytes] = [[], 0, [], 0];
  }

  #finish(call: Pending, outcome: Response[] | OrreryError): void {
    this.#inFlight.shift();
    this.#bytesInFlight -= call.bytes;
    [this.#responses, this.#responseBytes] = [[], 0];
    call.settle(outcome);
    this.#transmit();
  }

  /** The server can only stop a whole lane, so the other calls go again under a new tag. */
  #withdraw(call: Pending, outcome: Response[] | OrreryError): void {
    if (this.#tag !== undefined && this.#inFlight.includes(call)) {
      this.#connection.detach(this.#tag, true);
      this.#tag = this.#connection.attach(this);
      this.#takeBack();
    }
    this.#waiting.delete(call);
    call.settle(outcome);
    this.#transmit();
  }

  #transmit(): void {
    if (this.#tag === undefined) return;
    if (this.#inFlight.length + this.#waiting.size === 0) {
      this.#connection.detach(this.#tag, false);
      this.#tag = undefined;
    }
    if (this.#connection.state !== "connected") return;
    for (const call of this.#waiting) {
      const isFull =
        this.#inFlight.length >= MOST_IN_FLIGHT.calls ||
        this.#bytesInFlight + call.bytes > MOST_IN_FLIGHT.bytes;
      if (isFull && this.#inFlight.length > 0) return;
      this.#waiting.delete(call);
      this.#inFlight.push(call);
      this.#bytesInFlight += call.bytes;
      // Messages that lie end to end are read as one, so the request is encoded only once.
      const stamp = encodeCall(this.#stampFor(call));
      for (const part of call.parts) this.#connection.send(joined([part, stamp]));
    }
  }

  #stampFor(call: Pending): CallInit {
    if (!isWrite(call.kind)) return { tag: this.#tag, credit: CREDIT };
    this.#writer ||= this.#connection.platform.crypto.getRandomValues(new BigUint64Array(1))[0]!;
    call.isRepeat = call.firstSentAt !== undefined;
    call.firstSentAt ??= performance.now();
    // The server counts an age back from when the stream was opened.
    const ageMs = call.isRepeat
      ? Math.max(1, Math.ceil(this.#connection.connectedAt - call.firstSentAt))
      : 0;
    const oldest = this.#inFlight[0]!.sequence;
    const retry = {
      writer: this.#writer,
      sequence: call.sequence,
      acknowledged: oldest > 0n ? oldest - 1n : 0n,
      ageMs: BigInt(ageMs),
    };
    return { tag: this.#tag, request: { case: call.kind, value: { retry } } as Request };
  }
}

function isWrite(kind: Request["case"]): boolean {
  return WRITES.has(kind ?? "");
}
