import type { Table, Value } from "orrery";
import { plainText } from "./format.js";

function base64(bytes: Uint8Array): string {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

function asJson(value: Value, scalar: string): string {
  if (value instanceof Uint8Array) return JSON.stringify(base64(value));
  const text = plainText(value, scalar);
  const isExact =
    typeof value === "bigint"
      ? value >= -(2n ** 53n) && value <= 2n ** 53n
      : Number.isFinite(value);
  return isExact || value === null || typeof value === "boolean" ? text : JSON.stringify(text);
}

/** As `orrery -o csv` writes it, so that `orrery import` reads it back. */
function cell(value: Value, scalar: string): string {
  if (value === null) return "";
  let text: string;
  if (Array.isArray(value))
    text = `[${value.map((element) => asJson(element, scalar)).join(", ")}]`;
  else text = value instanceof Uint8Array ? base64(value) : plainText(value, scalar);
  // A spreadsheet would run such text as a formula.
  if ((typeof value === "string" || value instanceof Uint8Array) && /^'*[=+\-@\t\r]/.test(text))
    text = `'${text}`;
  return /^$|^NA$|^ | $|[,;|\t"\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function toCsvOfRows(rows: readonly Value[][]): Blob {
  return new Blob(
    rows.map((row) => `${row.map((value) => cell(value, "")).join(",")}\n`),
    { type: "text/csv" },
  );
}

/** It lets the page run between its parts, so the table must not change meanwhile. */
export async function toCsv(table: Table): Promise<Blob> {
  const parts = [toCsvOfRows([table.columns.map(({ name }) => name)])];
  const rowsInPart = Math.ceil(20_000 / table.columns.length);
  for (let first = 0; first < table.length; first += rowsInPart) {
    let text = "";
    for (let row = first; row < Math.min(first + rowsInPart, table.length); row++)
      text += `${table.columns.map((column) => cell(column.get(row), column.scalar)).join(",") || '""'}\n`;
    parts.push(new Blob([text]));
    await new Promise((resume) => setTimeout(resume));
  }
  return new Blob(parts, { type: "text/csv" });
}
