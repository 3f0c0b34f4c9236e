import { CalendarDate, Entity, type Value } from "orrery";

/** The fewest digits that give this very f32 back. */
function shortestF32(value: number): number {
  for (let digits = 1; digits < 9; digits++) {
    const shorter = Number(value.toPrecision(digits));
    if (Math.fround(shorter) === value) return shorter;
  }
  return Number(value.toPrecision(9));
}

/** Exact, and without quotes. `scalar` is the type of its elements. */
export function plainText(value: Value, scalar = ""): string {
  if (value === null) return "null";
  if (Object.is(value, -0)) return "-0";
  if (typeof value === "number") return String(scalar === "f32" ? shortestF32(value) : value);
  if (value instanceof Uint8Array)
    return `\\x${Array.from(value, (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
  if (!Array.isArray(value)) return value.toString();
  return `[${value.map((element) => (typeof element === "string" ? JSON.stringify(element) : plainText(element, scalar))).join(", ")}]`;
}

const UNSEEN = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** On one line, cut short, and with the characters spelled out that would hide or reorder others. */
export function printable(text: string, most = 500): string {
  const spelled = (c: string): string =>
    ({ "\n": "\\n", "\t": "\\t", "\r": "\\r" })[c] ??
    `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.slice(0, most).replace(UNSEEN, spelled) + (text.length > most ? "…" : "");
}

export function cellText(value: Value, scalar = ""): string {
  return printable(plainText(value instanceof Uint8Array ? value.subarray(0, 300) : value, scalar));
}

/** As a statement spells it, exactly. */
export function literal(value: Value, scalar = ""): string {
  const text = plainText(value, scalar);
  if (value === null) return "NULL";
  if (Array.isArray(value))
    return `[${value.map((element) => literal(element, scalar)).join(", ")}]`;
  if (value instanceof Uint8Array) return `x'${text.slice(2)}'`;
  if (value instanceof Entity) return `@${text}`;
  if (value instanceof CalendarDate) return `DATE '${text}'`;
  if (typeof value === "number" && !Number.isFinite(value)) return `'${text}'::f64`;
  if (typeof value === "number") return /^-?\d+$/.test(text) ? `${text}.0` : text;
  if (typeof value !== "string") return text;
  return text.match(UNSEEN)
    ? `${literal(new TextEncoder().encode(text))}::string`
    : `'${text.replaceAll("'", "''")}'`;
}

const thousands = new Intl.NumberFormat("en");

export function count(number: number | bigint): string {
  return thousands.format(number);
}

export function counted(number: number | bigint, one: string, many = `${one}s`): string {
  return `${count(number)} ${Number(number) === 1 ? one : many}`;
}

/** To so many digits, for an axis or a legend. */
export function rounded(number: number, digits = 4): string {
  const size = Math.abs(number);
  if (size >= 10 ** (digits - 1) && size < 1e9) return count(Math.round(number));
  const short = Number(number.toPrecision(digits));
  return size >= 1e9 && size < Infinity ? short.toExponential() : String(short);
}

export function byteSize(bytes: number | bigint): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, Number(bytes))) / 10));
  return `${(Number(bytes) / 1024 ** power).toFixed(power > 0 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function duration(seconds: number): string {
  if (seconds < 1e-3) return `${(seconds * 1e6).toFixed(0)} µs`;
  return seconds < 1 ? `${(seconds * 1e3).toFixed(1)} ms` : `${seconds.toFixed(1)} s`;
}

/** 1, 2 or 5 times a power of ten, and no less than `least`. */
export function niceAbove(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return Number(
    (([1, 2, 5].find((factor) => factor * power >= least) ?? 10) * power).toPrecision(1),
  );
}
