import { create, fromBinary, toBinary, type MessageInitShape } from "@bufbuild/protobuf";
import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { asOrreryError, decodeError, invalid, OrreryError } from "./errors.js";
import {
  CallSchema,
  SessionRequestSchema,
  SessionResponseSchema,
  type Reply,
} from "./generated/orrery/v1/service_pb.js";
import type { Access } from "./protocol.js";

export interface ClientOptions {
  /** A function is asked each time that the client connects, so it can renew a player's token. */
  token?: string | (() => string | Promise<string>);
  /** For how long calls and watches wait for a server that can't be reached. 10 seconds, or Infinity. */
  reconnectTimeoutMs?: number;
  /** A server that has been silent so long is pinged, and left if it doesn't answer as soon. 10 seconds. */
  keepaliveMs?: number;
  /** The most that one result or update may take. 512 MiB. */
  maxResultBytes?: number;
}

/** After `disconnected`, the next call connects again. */
export type ConnectionState = "connecting" | "connected" | "disconnected" | "closed";

/** What browsers and Node do differently. */
export interface Platform {
  crypto: Crypto;
  openSocket(url: string): WebSocket;
}

/** The calls that share a tag, as their connection sees them. */
export interface LaneListener {
  /** Whether it goes on if the server ends the stream because of some other call. */
  readonly isWatch: boolean;
  onConnected(): void;
  /** @param bytes The reply's share of its message. */
  onReply(reply: Reply, bytes: number): void;
  /** The connection has let go of it. */
  onFailure(error: OrreryError): void;
}

export type CallInit = MessageInitShape<typeof CallSchema>;

export function encodeCall(call: CallInit): Uint8Array {
  try {
    return toBinary(CallSchema, create(CallSchema, call));
  } catch (thrown) {
    throw asOrreryError(thrown, "INVALID_VALUE");
  }
}

const CALLS_FIELD = 1;
const FULL_MESSAGE = { calls: 1024, bytes: 1 << 20 };
// It has the tag 0, which no lane has.
const PING: CallInit = { request: { case: "getAccess", value: {} } };

function socketUrl(given: string | URL): string {
  const text = String(given);
  if (!/^(http|ws)s?:\/\/[^/]/i.test(text))
    throw invalid(`'${text}' is not the URL of a server, such as http://localhost:7412`);
  const url = new URL(text.replace(/^http/i, "ws"));
  if (url.username !== "" || url.password !== "" || url.search !== "")
    throw invalid("a server's URL has no user, password or query; give the option `token`");
  return url.origin + url.pathname.replace(/(\/ws)?\/?$/, "/ws");
}

/** One WebSocket at a time, which all lanes share. It opens another when one breaks. */
export class Connection {
  state: ConnectionState = "disconnected";
  /** Why it is not connected. */
  error: OrreryError | undefined;
  access: Access | undefined;
  /** On `performance.now()`, and no earlier than the server opened the stream. */
  connectedAt = 0;
  readonly url: string;
  readonly listeners = new Set<() => void>();

  readonly #lanes = new Map<bigint, LaneListener>();
  #lastTag = 0n;
  #socket: WebSocket | undefined;
  #unsent: Uint8Array[] = [];
  #silentChecks = 0;
  #pauseMs = 0;
  #timers: Partial<Record<"keepalive" | "retry" | "giveUp", ReturnType<typeof setTimeout>>> = {};

  constructor(
    url: string | URL,
    readonly options: ClientOptions,
    readonly platform: Platform,
  ) {
    this.url = socketUrl(url);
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
    const patience = this.options.reconnectTimeoutMs ?? 10_000;
    if (patience >= 2 ** 31) return; // No timer waits so long.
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
    this.#keepAlive(socket);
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

  // It counts checks and not time, since a hidden tab's timers come late.
  #keepAlive(socket: WebSocket): void {
    let buffered = 0;
    this.#silentChecks = 0;
    this.#timers.keepalive = setInterval(
      () => {
        if (socket.bufferedAmount < buffered) this.#silentChecks = 0; // A large upload is leaving.
        buffered = socket.bufferedAmount;
        if (++this.#silentChecks === 3) this.send(encodeCall(PING));
        if (this.#silentChecks === 5) this.#lose(this.#unreachable("nothing answers there"));
      },
      (this.options.keepaliveMs ?? 10_000) / 2,
    );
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
    this.#silentChecks = 0;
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
    this.#failLanes(error, (lane) => !lane.isWatch);
  }

  #dropSocket(): void {
    clearInterval(this.#timers.keepalive);
    clearTimeout(this.#timers.retry);
    const socket: (WebSocket & { terminate?(): void }) | undefined = this.#socket;
    this.#socket = undefined;
    this.#unsent = [];
    // Node would otherwise stay alive to wait for a server that is silent.
    if (this.state !== "closed" && socket?.terminate) socket.terminate();
    else socket?.close();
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
