import { CalendarDate, type Value } from "orrery";

const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

export function parseNumber(typed: string): number {
  const text = typed.trim().replace("−", "-");
  if (/^nan$/i.test(text)) return NaN;
  if (/^[+-]?inf(inity)?$/i.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  if (!DECIMAL.test(text)) throw new Error("type a number, such as 12 or -0.5");
  if (!Number.isFinite(Number(text))) throw new Error("that number is too large");
  return Number(text);
}

/** What was typed for one element, unless that is a bool or an entity. It throws what to type instead. */
export function parseElement(typed: string, scalar: string): Value {
  const text = typed.trim();
  if (scalar === "string") return typed;
  if (scalar === "f32" || scalar === "f64") return parseNumber(text);
  if (scalar === "date") {
    const day = CalendarDate.parse(text);
    if (day === undefined) throw new Error("type a date, such as 2024-03-05");
    return day;
  }
  if (scalar === "bytes") {
    const digits = /^(?:\\x|0x)?((?:[0-9a-f]{2})*)$/i.exec(text)?.[1];
    if (digits === undefined) throw new Error("type pairs of hex digits, such as 00ff");
    return Uint8Array.from(digits.match(/../g) ?? [], (pair) => parseInt(pair, 16));
  }
  if (!/^[+-]?\d+$/.test(text)) throw new Error("type a whole number");
  return BigInt(text);
}
