import type { Table } from "orrery";
import type { JSX } from "preact";
import { useCallback, useRef, useState } from "preact/hooks";
import { lastFailure, messageOf } from "../state/actions.js";
import { amend, useParam } from "../state/link.js";
import { rateFor, useLive, type Producer } from "../state/live.js";
import { useAttempt, useWorld } from "../state/world.js";
import { toCsv } from "../text/csv.js";
import { counted, duration, plainText, printable } from "../text/format.js";
import { download } from "../widgets/download.js";
import { Icon } from "../widgets/icon.js";
import { ResultTable } from "./result_table.js";
import type { Outcome } from "./run.js";

function CsvButton({ table }: { table: Table }): JSX.Element {
  const { world } = useWorld();
  const [busy, setBusy] = useState(false);
  const save = (): void => {
    setBusy(true);
    toCsv(table.copy())
      .then(
        (csv) => download(`${world.name}.csv`, csv),
        (error: unknown) => (lastFailure.value = messageOf(error)),
      )
      .finally(() => setBusy(false));
  };
  return (
    <button class="plain" aria-busy={busy} onClick={() => busy || save()}>
      <Icon name="download" /> {busy ? "Saving…" : "CSV"}
    </button>
  );
}

/** The result as it changes. When that is turned off, it stays as it last was. */
function useLiveTable(
  { script, tables, isWatchable }: Outcome,
  wanted: boolean,
): { table: Table; whyNot?: string } {
  const { world } = useWorld();
  const latest = useRef(tables[0]!);
  const hasFailed = useRef(false);
  const attempt = useAttempt(hasFailed);
  const { error } = useLive(
    useCallback<Producer<unknown>>(
      async (signal, publish) => {
        if (!wanted || !isWatchable) return;
        const replica = await world.replicate(
          script,
          {},
          { maxRate: Math.min(10, rateFor(6 * latest.current.length)), signal },
        );
        const show = (): void => publish((latest.current = replica.table));
        show();
        await new Promise((_, fail) => replica.subscribe(show, fail));
      },
      // eslint-disable-next-line react-hooks/exhaustive-deps -- Each attempt is another watch.
      [world, script, wanted, isWatchable, attempt],
    ),
  );
  hasFailed.current = error !== undefined;
  return { table: latest.current, whyNot: error?.message.split("\n")[0] };
}

function Rows({ outcome }: { outcome: Outcome }): JSX.Element {
  const [chosen, choose] = useState(outcome.tables.length - 1);
  const wanted = useParam("live") !== "off";
  const isOfOtherText = (useParam("text") ?? outcome.script) !== outcome.script;
  const live = useLiveTable(outcome, wanted);
  const table = outcome.isWatchable ? live.table : outcome.tables[chosen]!;
  return (
    <div class="card results">
      <div class="toolbar">
        {outcome.tables.length > 1 && (
          <select
            aria-label="Which result"
            value={chosen}
            onChange={({ currentTarget }) => choose(Number(currentTarget.value))}
          >
            {outcome.tables.map((_, i) => (
              <option key={i} value={i}>
                Result {i + 1} of {outcome.tables.length}
              </option>
            ))}
          </select>
        )}
        <span class="grows" data-testid="rows">
          {counted(table.length, "row")}{" "}
          <span class="muted">
            in {duration(outcome.seconds)}
            {isOfOtherText && (
              <>
                , of <code>{printable(outcome.script.replace(/\s+/g, " "), 50)}</code>
              </>
            )}
          </span>
        </span>
        {wanted && live.whyNot !== undefined && <span class="behind">Not live: {live.whyNot}</span>}
        {outcome.isWatchable && (
          <label class="check">
            <input
              type="checkbox"
              checked={wanted}
              onChange={({ currentTarget }) =>
                amend({ live: currentTarget.checked ? undefined : "off" })
              }
            />{" "}
            Live
          </label>
        )}
        <CsvButton table={table} />
      </div>
      <ResultTable key={chosen} table={table} />
    </div>
  );
}

export function Results({ outcome }: { outcome: Outcome }): JSX.Element {
  const { summary, tables, isPlan } = outcome;
  return (
    <>
      {(summary !== undefined || tables.length === 0) && (
        <p class="problem done" role="status">
          {summary ?? "Done. It changed nothing, and gave no rows."}
        </p>
      )}
      {isPlan ? (
        <pre class="card code plan" tabIndex={0} role="group" aria-label="Plan">
          {tables
            .map((table) =>
              Array.from(table.columns[0] ?? [], (line) => plainText(line)).join("\n"),
            )
            .join("\n\n")}
        </pre>
      ) : (
        tables.length > 0 && <Rows outcome={outcome} />
      )}
    </>
  );
}
