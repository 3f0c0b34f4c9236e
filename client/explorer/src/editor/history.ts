import { parseList } from "../state/link.js";
import { keep, load } from "../state/saved.js";

const MOST_KEPT = 100;
const LONGEST_KEPT = 20_000;

/** The scripts that this browser has run or left as drafts, in any world, the latest first. */
export function recalled(): string[] {
  return (
    parseList(load("localStorage", "history"))?.filter((text) => typeof text === "string") ?? []
  );
}

export function remember(text: string): void {
  if (text.length > LONGEST_KEPT || text.trim() === "") return;
  keep(
    "localStorage",
    "history",
    JSON.stringify([...new Set([text, ...recalled()])].slice(0, MOST_KEPT)),
  );
}

export function forget(): void {
  keep("localStorage", "history", "");
}
