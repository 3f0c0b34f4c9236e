// What the browser keeps. It may refuse, and then nothing is kept.

type Shelf = "localStorage" | "sessionStorage";

export function load(shelf: Shelf, key: string): string | undefined {
  try {
    return window[shelf].getItem(`orrery.${key}`) ?? undefined;
  } catch {
    return undefined;
  }
}

export function keep(shelf: Shelf, key: string, value: string): void {
  try {
    window[shelf].setItem(`orrery.${key}`, value);
  } catch {
    // See above.
  }
}
