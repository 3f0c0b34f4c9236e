import { useEffect, useReducer } from "preact/hooks";

/** A value outside the tree of components, which they can follow. */
export class Store<T> {
  #value: T;
  readonly #listeners = new Set<() => void>();

  constructor(value: T) {
    this.#value = value;
  }

  get value(): T {
    return this.#value;
  }

  set value(value: T) {
    this.#value = value;
    for (const listener of [...this.#listeners]) listener();
  }

  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}

export function useRerender(): () => void {
  return useReducer<number, void>((count) => count + 1, 0)[1];
}

/** Renders again when the part that `pick` takes is another. */
export function usePart<T, P>(store: Store<T>, pick: (value: T) => P): P {
  const rerender = useRerender();
  const part = pick(store.value);
  useEffect(() => {
    const check = (): void => void (Object.is(pick(store.value), part) || rerender());
    check();
    return store.subscribe(check);
  });
  return part;
}

export function useStore<T>(store: Store<T>): T {
  return usePart(store, (value) => value);
}
