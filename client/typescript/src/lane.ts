import {
  cancelled,
  CREDIT,
  encodeCall,
  expectRoom,
  type CallInit,
  type CallOptions,
  type Request,
  type Response,
  type ResponseOf,
} from "./calls.js";
import type { Connection, LaneListener } from "./connection.js";
import { asOrreryError, decodeError, invalid, OrreryError } from "./errors.js";
import type { Reply } from "./generated/orrery/v1/service_pb.js";
import { joined } from "./packed.js";

// The server keeps the results of what is in flight, and stops reading while much waits to begin. A
// player's repeats count against its rate, so there must be few.
const MOST_IN_FLIGHT = { calls: 1024, callsOfPlayer: 64, bytes: 4 << 20 };
// The server knows a repeat of these.
const WRITES = new Set([
  "execute",
  "apply",
  "tick",
  "createWorld",
  "forkWorld",
  "dropWorld",
  "restore",
]);
// But not of these, and a repeat could undo what someone else has set since.
const SETTINGS = new Set(["run", "pause"]);

interface Pending {
  readonly kind: Request["case"];
  readonly parts: readonly Uint8Array[];
  readonly bytes: number;
  /** Of this call, or if it is no write, of the last write before it. */
  readonly sequence: bigint;
  /** Whether these responses are all that is wanted. */
  readonly isEnough?: (responses: Response[]) => boolean;
  readonly settle: (outcome: Response[] | OrreryError) => void;
  /** The server can only stop a whole lane, so a write that may be stopped has it to itself. */
  readonly goesAlone: boolean;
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
  readonly hasBegun = false;
  unansweredBytes = 0;
  readonly #connection: Connection;
  #writer = 0n;
  #sequence = 0n;
  #tag: bigint | undefined;
  #inFlight: Pending[] = [];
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
        goesAlone: signal !== undefined && isWrite(kind),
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
    for (const call of this.#inFlight.filter(({ kind }) => SETTINGS.has(kind ?? ""))) {
      this.#inFlight.splice(this.#inFlight.indexOf(call), 1);
      call.settle(outcomeUnknown(new OrreryError("UNAVAILABLE", "the connection broke")));
    }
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
    try {
      if (call.kind !== "backup")
        expectRoom(this.#connection.options.maxResultBytes, (this.#responseBytes += bytes));
    } catch (thrown) {
      const error = asOrreryError(thrown, "INTERNAL");
      if (!isWrite(call.kind))
        return last ? this.#finish(call, error) : this.#withdraw(call, error);
      // A write's rows come after its commit. They are let pass, since other writes may be behind it.
      this.#responses = [];
      if (last)
        this.#finish(
          call,
          new OrreryError("RESULT_NOT_KEPT", `this was committed, but ${error.message}`),
        );
      return;
    }
    if (last) return this.#finish(call, this.#responses);
    if (call.isEnough?.(this.#responses)) return this.#withdraw(call, this.#responses);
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
    const changes = isWrite(call.kind) || SETTINGS.has(call.kind ?? "");
    return changes && call.firstSentAt !== undefined ? outcomeUnknown(cause) : cause;
  }

  /** The calls in flight will get no reply, and so wait again. */
  #takeBack(): void {
    this.#waiting = new Set([...this.#inFlight, ...this.#waiting]);
    [this.#inFlight, this.unansweredBytes, this.#responses, this.#responseBytes] = [[], 0, [], 0];
  }

  #finish(call: Pending, outcome: Response[] | OrreryError): void {
    this.#inFlight.shift();
    this.unansweredBytes -= call.bytes;
    [this.#responses, this.#responseBytes] = [[], 0];
    call.settle(outcome);
    this.#transmit();
  }

  /** If it is in flight, the reads beside it go again under a new tag. */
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
      if (!this.#hasRoomFor(call)) return;
      this.#waiting.delete(call);
      this.#inFlight.push(call);
      this.unansweredBytes += call.bytes;
      // Messages that lie end to end are read as one, so the request is encoded only once.
      const stamp = encodeCall(this.#stampFor(call));
      for (const part of call.parts) this.#connection.send(joined([part, stamp]));
    }
  }

  #hasRoomFor(call: Pending): boolean {
    const [first] = this.#inFlight;
    if (first === undefined) return true;
    const most = this.#connection.access?.player
      ? MOST_IN_FLIGHT.callsOfPlayer
      : MOST_IN_FLIGHT.calls;
    return (
      !first.goesAlone &&
      !call.goesAlone &&
      this.#inFlight.length < most &&
      this.unansweredBytes + call.bytes <= MOST_IN_FLIGHT.bytes
    );
  }

  #stampFor(call: Pending): CallInit {
    call.isRepeat = call.firstSentAt !== undefined;
    call.firstSentAt ??= performance.now();
    if (!isWrite(call.kind)) return { tag: this.#tag, credit: CREDIT };
    this.#writer ||= this.#connection.platform.crypto.getRandomValues(new BigUint64Array(1))[0]!;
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
