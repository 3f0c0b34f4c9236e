// Which lines a query's result stands for.

import { quoteName, type Column, type Row } from "orrery";
import { tokensOf } from "../editor/tokens.js";
import { SERIES_COLORS } from "../state/theme.js";
import { isNumeric } from "../text/fields.js";
import { cellText } from "../text/format.js";

/** The items of a query's own GROUP BY, without blanks; and all of it without them. */
export interface Grouping {
  readonly keys: readonly string[];
  readonly squeezed: string;
}

export function groupingOf(select: string): Grouping {
  let [keys, squeezed, depth, isIn] = [[] as string[], "", 0, false];
  for (const { kind, from, to } of tokensOf(select)) {
    if (kind === "blank" || kind === "comment") continue;
    const word = kind === "keyword" ? select.slice(from, to).toUpperCase() : select.slice(from, to);
    const clause = depth === 0 && (kind === "keyword" || kind === "symbol") ? word : "";
    depth += Number("([".includes(word)) - Number(")]".includes(word));
    if (clause === "BY" && squeezed.endsWith("GROUP")) [keys, isIn] = [[""], true];
    else if (["HAVING", "ORDER", "LIMIT", "OFFSET", ";"].includes(clause)) isIn = false;
    else if (isIn && clause === ",") keys.push("");
    else if (isIn) keys[keys.length - 1] += word;
    squeezed += word;
  }
  return { keys, squeezed };
}

/** A key names a column by its number, its alias, its expression, or its component. */
function keyColumns(columns: readonly Column[], { keys, squeezed }: Grouping): Column[] {
  return keys.flatMap((key) => {
    const named = columns.filter(({ name }, i) => {
      const bare = groupingOf(name).squeezed;
      return (
        [String(i + 1), bare, quoteName(name)].includes(key) ||
        bare.startsWith(`${key}.`) ||
        squeezed.includes(`${key}AS${quoteName(name)}`)
      );
    });
    if (named.length === 0) throw new Error(`select ${key} too, so that each line has a name`);
    return named;
  });
}

/** A number for each line. Rows are told apart by their keys and their text, or else by their place. */
export function sampleOf(
  columns: readonly Column[],
  rows: readonly Row[],
  grouping: Grouping,
): Map<string, number> {
  const grouped = keyColumns(columns, grouping);
  const others = columns.filter(({ name }) => name !== "tick");
  const numbers = others.filter(
    (column) => (isNumeric(column.type) || column.type === "bool") && !grouped.includes(column),
  );
  const labels = others.filter((column) => !numbers.includes(column));
  if (numbers.length === 0) throw new Error("this query has no column of numbers to plot");
  if (rows.length * numbers.length > SERIES_COLORS)
    throw new Error(
      `this would be ${rows.length * numbers.length} lines, and a plot has at most ${SERIES_COLORS}; sum them up, as with avg() or count(*)`,
    );
  const lines = new Map<string, number>();
  for (const [place, row] of rows.entries()) {
    const hidden = typeof row.name === "string" ? "id" : "name";
    const words = labels
      .filter(({ name }) => row.id === undefined || name !== hidden)
      .map(({ name }) => cellText(row[name] ?? null));
    if (words.length === 0 && rows.length > 1) words.push(`row ${place + 1}`);
    for (const { name } of numbers) {
      const label = [...words, ...(numbers.length > 1 || words.length === 0 ? [name] : [])].join(
        " ",
      );
      lines.set(lines.has(label) ? `${label} (row ${place + 1})` : label, Number(row[name] ?? NaN));
    }
  }
  return lines;
}
