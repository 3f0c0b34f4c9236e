import { keep, load } from "./saved.js";
import { Store } from "./store.js";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function wanted(): boolean {
  const chosen = load("localStorage", "theme");
  return chosen ? chosen === "dark" : systemIsDark.matches;
}

export const isDark = new Store(wanted());

function apply(): void {
  document.documentElement.dataset.theme = isDark.value ? "dark" : "light";
}

apply();
isDark.subscribe(apply);
systemIsDark.addEventListener("change", () => (isDark.value = wanted()));

/** Going back to the system's theme follows the system again. */
export function toggleTheme(): void {
  const dark = !isDark.value;
  keep("localStorage", "theme", dark === systemIsDark.matches ? "" : dark ? "dark" : "light");
  isDark.value = dark;
}

/** A colour of the style sheet, for a canvas. */
export function themeColor(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

export const SERIES_COLORS = 8;

export function seriesColor(index: number): string {
  return themeColor(`series-${index % SERIES_COLORS}`);
}
