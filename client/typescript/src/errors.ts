import type { Error as WireError } from "./generated/orrery/v1/service_pb.js";

/** What every call fails with. */
export class OrreryError extends Error {
  override readonly name = "OrreryError";

  /** @param reason A word for programs, such as `ENTITY_NOT_FOUND` or `OUTCOME_UNKNOWN`. */
  constructor(
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}

export function decodeError(error: WireError): OrreryError {
  return new OrreryError(error.reason, error.message);
}

/** For what a library or a user's function threw. */
export function asOrreryError(thrown: unknown, reason: string): OrreryError {
  if (thrown instanceof OrreryError) return thrown;
  return new OrreryError(reason, thrown instanceof Error ? thrown.message : String(thrown));
}

export function invalid(message: string): OrreryError {
  return new OrreryError("INVALID_VALUE", message);
}
