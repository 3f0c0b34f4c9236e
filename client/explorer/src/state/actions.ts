import { OrreryError } from "orrery";
import { session } from "./session.js";
import { Store } from "./store.js";

/** The failure of the last action that has no place of its own to show it. */
export const lastFailure = new Store<string | undefined>(undefined);

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The client would keep a write until the server is back, by when nobody may want it. */
export function expectOnline(): void {
  if (session.value.phase !== "open" || !session.value.online)
    throw new OrreryError(
      "UNAVAILABLE",
      "not connected, so nothing was sent; try again once the server is back",
    );
}

/** Does what a button asks for, and tells if it fails. */
export function act(action: () => Promise<unknown>): void {
  lastFailure.value = undefined;
  void (async () => {
    try {
      expectOnline();
      await action();
    } catch (error) {
      lastFailure.value = messageOf(error);
    }
  })();
}
