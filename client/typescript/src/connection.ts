import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { encodeCall, type CallInit } from "./calls.js";
import { asOrreryError, decodeError, OrreryError } from "./errors.js";
import {
  SessionRequestSchema,
  SessionResponseSchema,
  type Reply,
} from "./generated/orrery/v1/service_pb.js";
import { Keepalive, LONGEST_TIMER_MS } from "./keepalive.js";
import { settingsFrom, socketUrl, type ClientOptions, type Settings } from "./options.js";
import type { Access } from "./protocol.js";

/** After `disconnected`, the next call connects again. */
export type ConnectionState = "connecting" | "connected" | "disconnected" | "closed";

/** What browsers and Node do differently. */
export interface Platform {
  crypto: Crypto;
  openSocket(url: string): WebSocket;
}

/** The calls that share a tag, as their connection sees them. */
export interface LaneListener {
  /** It is a watch that has had an answer, so the server has all of it, and has nothing against it. */
  readonly hasBegun: boolean;
  readonly unansweredBytes: number;
  onConnected(): void;
  /** @param bytes The reply's share of its message. */
  onReply(reply: Reply, bytes: number): void;
  /** The connection has let go of it. */
  onFailure(error: OrreryError): void;
}

const CALLS_FIELD = 1;
const FULL_MESSAGE = { calls: 1024, bytes: 1 << 20 };
// It has the tag 0, which no lane has.
const PING: CallInit = { request: { case: "getAccess", value: {} } };

/** One WebSocket at a time, which all lanes share. It opens another when one breaks. */
export class Connection {
  state: ConnectionState = "disconnected";
  /** Why it is not connected. */
  error: OrreryError | undefined;
  access: Access | undefined;
  /** On `performance.now()`, and no earlier than the server opened the stream. */
  connectedAt = 0;
  readonly url: string;
  readonly options: Settings;
  readonly listeners = new Set<() => void>();

  readonly #lanes = new Map<bigint, LaneListener>();
  #lastTag = 0n;
  #socket: WebSocket | undefined;
  #unsent: Uint8Array[] = [];
  #keepalive: Keepalive | undefined;
  #pauseMs = 0;
  #timers: Partial<Record<"retry" | "giveUp", ReturnType<typeof setTimeout>>> = {};

  constructor(
    url: string | URL,
    options: ClientOptions,
    readonly platform: Platform,
  ) {
    this.url = socketUrl(url);
    this.options = settingsFrom(options);
  }

  /** Gives the lane's tag. Unless the state is `connected` already, the lane is told when it is. */
  attach(lane: LaneListener): bigint {
    if (this.state === "closed") throw closedError();
    this.#lanes.set(++this.#lastTag, lane);
    this.open();
    return this.#lastTag;
  }

  /** With `abandon`, the server also stops the lane's calls. */
  detach(tag: bigint, abandon: boolean): void {
    if (this.#lanes.delete(tag) && abandon) this.send(encodeCall({ tag, abandon }));
  }

  /** The calls of one task share a message. Without a connection, they are dropped. */
  send(call: Uint8Array): void {
    if (this.state === "connected" && this.#unsent.push(call) === 1)
      queueMicrotask(() => this.#flush());
  }

  open(): void {
    if (this.state !== "disconnected") return;
    this.#beginConnecting();
    this.#openSocket();
  }

  close(): void {
    if (this.state === "closed") return;
    this.#flush();
    this.#giveUp(closedError(), "closed");
  }

  #setState(state: ConnectionState): void {
    this.state = state;
    // Later, so that a listener can't disturb the work that is under way.
    for (const listener of this.listeners) queueMicrotask(listener);
  }

  #beginConnecting(): void {
    this.#setState("connecting");
    const patience = this.options.reconnectTimeoutMs;
    if (patience > LONGEST_TIMER_MS) return;
    this.#timers.giveUp = setTimeout(
      () => this.#giveUp(this.error ?? this.#unreachable("nothing answers there")),
      patience,
    );
  }

  #unreachable(why: string): OrreryError {
    return new OrreryError("UNAVAILABLE", `can't reach orreryd at ${this.url}: ${why}`);
  }

  #openSocket(): void {
    let socket: WebSocket;
    try {
      socket = this.#socket = this.platform.openSocket(this.url);
    } catch (thrown) {
      queueMicrotask(() => this.#giveUp(asOrreryError(thrown, "INVALID_VALUE")));
      return;
    }
    const whileCurrent =
      <E>(handle: (event: E) => void) =>
      (event: E) => {
        if (socket === this.#socket) handle(event);
      };
    socket.binaryType = "arraybuffer";
    socket.onopen = whileCurrent(() => void this.#greet(socket));
    socket.onmessage = whileCurrent((event: MessageEvent<ArrayBuffer>) =>
      this.#receive(event.data),
    );
    socket.onclose = whileCurrent(() => this.#lose(this.#unreachable("the connection was closed")));
    // A browser doesn't say why.
    socket.onerror = whileCurrent((event: Event & { message?: string }) =>
      this.#lose(
        this.#unreachable(
          event.message || "it is down, or doesn't let this page in (see --http-origin)",
        ),
      ),
    );
    this.#keepalive = new Keepalive(
      this.options.keepaliveMs,
      () => [...this.#lanes.values()].reduce((bytes, lane) => bytes + lane.unansweredBytes, 0),
      () => this.send(encodeCall(PING)),
      () => this.#lose(this.#unreachable("nothing answers there")),
    );
  }

  async #greet(socket: WebSocket): Promise<void> {
    try {
      const given = this.options.token;
      const token = ((typeof given === "function" ? await given() : given) ?? "").trim();
      if (socket === this.#socket)
        socket.send(
          toBinary(SessionRequestSchema, create(SessionRequestSchema, { token, calls: [PING] })),
        );
    } catch (thrown) {
      if (socket === this.#socket) this.#lose(asOrreryError(thrown, "UNAUTHENTICATED"));
    }
  }

  #flush(): void {
    const calls = this.#unsent;
    this.#unsent = [];
    let message = new BinaryWriter();
    let [count, bytes] = [0, 0];
    for (const [index, call] of calls.entries()) {
      message.tag(CALLS_FIELD, WireType.LengthDelimited).bytes(call);
      bytes += call.length;
      const next = calls[index + 1];
      if (
        next !== undefined &&
        ++count < FULL_MESSAGE.calls &&
        bytes + next.length < FULL_MESSAGE.bytes
      )
        continue;
      this.#socket?.send(message.finish());

      [message, count, bytes] = [new BinaryWriter(), 0, 0];
    }
  }

  #receive(data: ArrayBuffer): void {
    let response;
    try {
      response = fromBinary(SessionResponseSchema, new Uint8Array(data));
    } catch {
      return this.#giveUp(this.#unreachable("what answers there speaks another protocol"));
    }
    for (const reply of response.replies) {
      if (reply.tag !== 0n)
        this.#lanes.get(reply.tag)?.onReply(reply, data.byteLength / response.replies.length);
      else if (this.state === "connecting") this.#takeGreeting(reply);
    }
    this.#keepalive?.onHeard();
    if (response.end !== undefined) this.#takeEnd(decodeError(response.end));
  }

  #takeGreeting({ response }: Reply): void {
    if (response.case === "error") return this.#takeEnd(decodeError(response.value));
    if (response.case === "getAccess") this.access = response.value;
    clearTimeout(this.#timers.giveUp);
    this.error = undefined;
    this.connectedAt = performance.now();
    this.#setState("connected");
    for (const lane of [...this.#lanes.values()]) lane.onConnected();
  }

  #takeEnd(error: OrreryError): void {
    if (error.reason === "UNAVAILABLE") return this.#lose(this.#unreachable(error.message));
    if (this.state !== "connected") return this.#giveUp(error);
    // One of the calls was too much for the server, and would be again.
    this.#lose(error);
    this.#failLanes(error, (lane) => !lane.hasBegun);
  }

  #dropSocket(): void {
    this.#keepalive?.stop();
    clearTimeout(this.#timers.retry);
    this.#socket?.close();
    this.#socket = undefined;
    this.#unsent = [];
  }

  #lose(cause: OrreryError): void {
    this.#dropSocket();
    this.error = cause;
    if (this.state === "connected") {
      if (performance.now() - this.connectedAt > 1000) this.#pauseMs = 0;
      this.#beginConnecting();
    } else {
      this.#setState("connecting");
    }
    this.#pauseMs = Math.min(2 * this.#pauseMs + 20, 1000);
    // At random, so that a server's clients don't all come back at once.
    this.#timers.retry = setTimeout(
      () => this.#openSocket(),
      this.#pauseMs * (0.5 + Math.random() / 2),
    );
  }

  #giveUp(error: OrreryError, state: ConnectionState = "disconnected"): void {
    if (this.state === "closed") return;
    this.error = error;
    this.#setState(state);
    this.#dropSocket();
    clearTimeout(this.#timers.giveUp);
    this.#failLanes(error, () => true);
  }

  #failLanes(error: OrreryError, which: (lane: LaneListener) => boolean): void {
    for (const [tag, lane] of [...this.#lanes]) {
      if (which(lane) && this.#lanes.delete(tag)) lane.onFailure(error);
    }
  }
}

function closedError(): OrreryError {
  return new OrreryError("CANCELLED", "the client was closed");
}
