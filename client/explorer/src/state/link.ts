// All that says what is shown is in the URL's fragment, so a link restores it. A link may come from
// anyone, so nothing in it is ever run as a write.

import { useMemo } from "preact/hooks";
import { Store, usePart } from "./store.js";

/** A parameter that is undefined or empty is taken out. */
export type Changes = Readonly<Record<string, string | undefined>>;

const link = new Store(new URLSearchParams(location.hash.slice(1)));
let pending: ReturnType<typeof setTimeout> | undefined;

addEventListener("hashchange", () => {
  clearTimeout(pending);
  link.value = new URLSearchParams(location.hash.slice(1));
});

function changed(changes: Changes, anew: boolean): URLSearchParams {
  const next = new URLSearchParams(anew ? "" : link.value);
  for (const [name, value] of Object.entries(changes)) {
    if (value) next.set(name, value);
    else next.delete(name);
  }
  return next;
}

function save(): void {
  clearTimeout(pending);
  history.replaceState(null, "", `#${link.value.toString()}`);
}

export function hrefOf(changes: Changes, anew = false): string {
  return `#${changed(changes, anew).toString()}`;
}

/** A step that Back undoes. With `anew`, the other parameters are dropped. */
export function go(changes: Changes, anew = false): void {
  save();
  history.pushState(null, "", hrefOf(changes, anew));
  link.value = changed(changes, anew);
}

/** No such step. Browsers limit how often a URL may change, so it follows in a moment. */
export function amend(changes: Changes): void {
  clearTimeout(pending);
  pending = setTimeout(save, 150);
  link.value = changed(changes, false);
}

export function param(name: string): string | undefined {
  return link.value.get(name) ?? undefined;
}

export function useParam(name: string): string | undefined {
  return usePart(link, (params) => params.get(name) ?? undefined);
}

/** A list in JSON. One that is damaged counts as missing. */
export function useListParam(name: string): unknown[] | undefined {
  const text = useParam(name);
  return useMemo(() => parseList(text), [text]);
}

export function parseList(text: string | undefined): unknown[] | undefined {
  try {
    const list: unknown = JSON.parse(text ?? "null");
    return Array.isArray(list) ? list : undefined;
  } catch {
    return undefined;
  }
}
