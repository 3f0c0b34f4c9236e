import type { Subscription } from "orrery";
import { useEffect, useState } from "preact/hooks";

/** It is loading while it has neither. */
export interface Loaded<T> {
  value?: T;
  error?: Error;
}

export type Producer<T> = (signal: AbortSignal, publish: (value: T) => void) => Promise<void>;

/** Runs `produce`, which must be memoised, and runs it anew when it is another. */
export function useLive<T>(produce: Producer<T>): Loaded<T> {
  const [state, setState] = useState<Loaded<T> & { of?: Producer<T> }>({});
  useEffect(() => {
    const stop = new AbortController();
    const set = (next: Loaded<T>): void =>
      void (stop.signal.aborted || setState({ ...next, of: produce }));
    produce(stop.signal, (value) => set({ value })).catch((error: Error) => set({ error }));
    return () => stop.abort();
  }, [produce]);
  return state.of === produce ? state : {};
}

export async function publishEach<T>(
  items: Promise<Subscription<T>>,
  publish: (value: T) => void,
): Promise<void> {
  for await (const item of await items) publish(item);
}

/** Updates a second for so many rows, so that up to three million a second come. */
export function rateFor(rows: number): number {
  return Math.min(30, Math.max(0.2, 3e6 / rows));
}
