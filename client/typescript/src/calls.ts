// What single calls and subscriptions have in common.

import { create, toBinary, type MessageInitShape } from "@bufbuild/protobuf";
import { asOrreryError, OrreryError } from "./errors.js";
import { CallSchema, type Reply } from "./generated/orrery/v1/service_pb.js";

export type CallInit = MessageInitShape<typeof CallSchema>;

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

const MAX_REQUEST_BYTES = (64 << 20) - 1024;

export function encodeCall(call: CallInit): Uint8Array {
  try {
    const bytes = toBinary(CallSchema, create(CallSchema, call));
    if (bytes.length <= MAX_REQUEST_BYTES) return bytes;
  } catch (thrown) {
    throw asOrreryError(thrown, "INVALID_VALUE");
  }
  throw new OrreryError("LIMIT_EXCEEDED", "a request may have at most 64 MiB");
}

export function cancelled(signal: AbortSignal): OrreryError {
  return (signal.reason as Error | undefined)?.name === "TimeoutError"
    ? new OrreryError("DEADLINE_EXCEEDED", "the deadline passed without an answer")
    : new OrreryError("CANCELLED", "the call was cancelled");
}

export function expectRoom(most: number, bytes: number): void {
  if (bytes > most) {
    throw new OrreryError(
      "LIMIT_EXCEEDED",
      `the result is larger than the ${+(most / (1 << 20)).toPrecision(3)} MiB of maxResultBytes; ask for fewer rows or columns`,
    );
  }
}
