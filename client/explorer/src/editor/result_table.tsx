import { Entity, type Column, type Table } from "orrery";
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { EntityLink } from "../entities/entity_link.js";
import { isNumeric } from "../text/fields.js";
import { cellText, count, printable } from "../text/format.js";

const ROW_HEIGHT = 26;
// Browsers allow no much taller element. Past it, the scroll bar stands for more than its length.
const TALLEST = 8_000_000;

/** In characters. It goes by the type where it can, so that columns hold still while values change. */
function widthOf(column: Column): number {
  const sample = Array.from(
    { length: Math.min(column.length, 50) },
    (_, row) => cellText(column.get(row), column.scalar).length,
  );
  const usual = { f32: 13, f64: 22, entity: 10, bool: 5 }[column.type] ?? 8;
  return Math.min(48, Math.max(column.name.length, usual, ...sample.map((length) => length + 1)));
}

function Cell({ column, row }: { column: Column; row: number }): JSX.Element {
  const value = column.get(row);
  if (value instanceof Entity)
    return (
      <td>
        <EntityLink entity={value} />
      </td>
    );
  const text = cellText(value, column.scalar);
  return (
    <td
      class={`${isNumeric(column.type) ? "number" : ""} ${value === null ? "null" : ""}`}
      title={text.length > 20 ? text : undefined}
    >
      {text}
    </td>
  );
}

/** Only the rows in sight are in the page, so a million cost no more than fifty. */
export function ResultTable({ table }: { table: Table }): JSX.Element {
  const scroller = useRef<HTMLDivElement>(null);
  const [scrolled, setScrolled] = useState(0);
  const [height, setHeight] = useState(0);
  // Before the first paint, which would otherwise show one row.
  useLayoutEffect(() => {
    const measure = () => setHeight(scroller.current?.clientHeight ?? 0);
    const observer = new ResizeObserver(measure);
    measure();
    observer.observe(scroller.current!);
    return () => observer.disconnect();
  }, []);

  const shape =
    table.columns.map(({ name, type }) => `${name} ${type}`).join() + (table.length > 0);
  // eslint-disable-next-line react-hooks/exhaustive-deps -- Not for each update.
  const widths = useMemo(() => table.columns.map(widthOf), [shape]);
  const fitting = Math.max(1, Math.floor(height / ROW_HEIGHT) - 1);
  const hidden = Math.max(0, table.length - fitting);
  const travel = Math.min(TALLEST, hidden * ROW_HEIGHT);
  const first = hidden && Math.min(hidden, Math.round((scrolled / travel) * hidden));
  const rows = Array.from({ length: Math.min(fitting, table.length) }, (_, i) => first + i);
  // The browser's own steps would be scaled too, and pass over rows.
  const stepBy = (event: Event, rows: number | undefined): void => {
    if (travel < TALLEST || !rows) return;
    event.preventDefault();
    const top = (Math.max(0, Math.min(hidden, first + rows)) / hidden) * travel;
    scroller.current!.scrollTop = top;
    setScrolled(top);
  };
  const steps: Record<string, number> = {
    ArrowDown: 1,
    ArrowUp: -1,
    PageDown: fitting,
    PageUp: -fitting,
  };
  const width = (characters: number) => ({ width: `calc(${characters}ch + 20px)` });
  return (
    <div
      class="result-table"
      ref={scroller}
      tabIndex={0}
      role="group"
      aria-label="Result"
      onScroll={({ currentTarget }) =>
        Math.abs(currentTarget.scrollTop - scrolled) >= 1 && setScrolled(currentTarget.scrollTop)
      }
      onKeyDown={(event) => stepBy(event, steps[event.key])}
      onWheel={(event) =>
        stepBy(event, Math.sign(event.deltaY) * Math.ceil(Math.abs(event.deltaY) / ROW_HEIGHT))
      }
    >
      <div style={{ height: height + travel }}>
        <div class="window" style={{ height }}>
          <table aria-rowcount={table.length + 1}>
            <thead>
              <tr aria-rowindex={1}>
                <th class="number" scope="col" style={width(count(table.length).length)}>
                  <span class="unseen">Row</span>
                </th>
                {table.columns.map(({ name, type }, i) => (
                  <th
                    key={i}
                    scope="col"
                    class={isNumeric(type) ? "number" : ""}
                    style={width(widths[i]!)}
                    title={`${name} ${type}`}
                  >
                    {printable(name)}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {rows.map((row, i) => (
                <tr key={i} aria-rowindex={row + 2}>
                  <td class="number muted">{count(row + 1)}</td>
                  {table.columns.map((column, at) => (
                    <Cell key={at} column={column} row={row} />
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      </div>
    </div>
  );
}
