import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { count } from "../text/format.js";

export interface TableColumn<T> {
  title: string;
  cell: (row: T) => ComponentChildren;
  /** `number` aligns it, and `wide` leaves it out in a narrow window. */
  class?: string;
}

const PAGE = 200;

interface Props<T> {
  label: string;
  rows: readonly T[];
  columns: readonly (TableColumn<T> | false)[];
  keyOf?: (row: T) => string;
}

/** A table of a few rows, or the first of many. */
export function DataTable<T>({ label, rows, columns, keyOf }: Props<T>): JSX.Element {
  const [most, setMost] = useState(PAGE);
  const shown = columns.filter((column) => column !== false);
  return (
    <div class="card table-frame" tabIndex={0} role="group" aria-label={label}>
      <table class="data">
        <thead>
          <tr>
            {shown.map((column) => (
              <th key={column.title} class={column.class} scope="col">
                <span>{column.title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, most).map((row, index) => (
            <tr key={keyOf?.(row) ?? index}>
              {shown.map((column) => (
                <td key={column.title} class={column.class}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > most && (
        <button class="plain more" onClick={() => setMost(most + PAGE)}>
          Show more of the {count(rows.length)}
        </button>
      )}
    </div>
  );
}

/** A bar for a share from 0 to 1, beside the figure that says it. */
export function Bar({ share }: { share: number }): JSX.Element {
  return (
    <span class="bar" aria-hidden="true">
      <span style={{ width: `${100 * Math.min(1, share || 0)}%` }} />
    </span>
  );
}
