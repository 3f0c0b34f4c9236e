import { decodeValue, type Client } from "orrery";
import { DifferenceKind, type Diff, type Difference, type WireValue } from "orrery/protocol";
import type { JSX } from "preact";
import { useCallback, useState } from "preact/hooks";
import { go, useParam } from "../state/link.js";
import { useLive, type Producer } from "../state/live.js";
import { worlds } from "../state/session.js";
import { usePart } from "../state/store.js";
import { count, literal, printable } from "../text/format.js";
import { DataTable, type TableColumn } from "../widgets/data_table.js";
import { Link } from "../widgets/link.js";
import { Empty, Loading, Problem, Section } from "../widgets/notices.js";
import { Code } from "../editor/code.js";
import { declarationsOf } from "../world/declarations.js";

const MOST_ROWS = 200;

interface Sides {
  left: string;
  right: string;
}

function subjectOf({ kind, subject }: { kind: DifferenceKind; subject: string }): string {
  if (kind === DifferenceKind.ENTITY) return "is alive";
  if (kind === DifferenceKind.NAME) return "name";
  return printable(kind === DifferenceKind.COMPONENT ? `has ${subject}` : subject);
}

function valueText(value: WireValue | undefined): string {
  return printable(literal(decodeValue(value), value?.kind.case === "f32Value" ? "f32" : ""));
}

function Report({
  left,
  right,
  diff,
  rows,
}: Sides & { diff: Diff; rows: Difference[] }): JSX.Element {
  const declared = [diff.left, diff.right].map((schema) =>
    schema ? declarationsOf(schema).flatMap((group) => group.declarations) : [],
  );
  const revisions = `${left} at revision ${count(diff.left?.header?.revision ?? 0)}, and ${right} at revision ${count(diff.right?.header?.revision ?? 0)}`;
  if (declared.flat().length + diff.resources.length + diff.counts.length === 0) {
    return (
      <Empty title="They are the same">
        <p>{revisions}. Change something in one, tick both, and compare again.</p>
      </Empty>
    );
  }
  const values: TableColumn<Difference>[] = [
    { title: "What", cell: subjectOf },
    { title: `In ${left}`, class: "value", cell: (row) => valueText(row.left) },
    { title: `In ${right}`, class: "value", cell: (row) => valueText(row.right) },
  ];
  return (
    <>
      <p class="muted">{revisions}. Entities are matched by handle.</p>
      {diff.resources.length > 0 && (
        <Section title="Resources">
          <DataTable label="Resources that differ" rows={diff.resources} columns={values} />
        </Section>
      )}
      {diff.counts.length > 0 && (
        <Section title="Entities">
          <DataTable
            label="Counts of differences"
            rows={diff.counts}
            columns={[
              { title: "What", cell: subjectOf },
              { title: "Differs for", class: "number", cell: (row) => count(row.entities) },
              {
                title: `Only in ${left}`,
                class: "number",
                cell: (row) => (row.onlyLeft ? count(row.onlyLeft) : ""),
              },
              {
                title: `Only in ${right}`,
                class: "number",
                cell: (row) => (row.onlyRight ? count(row.onlyRight) : ""),
              },
            ]}
          />
        </Section>
      )}
      {[left, right].map(
        (name, side) =>
          declared[side]!.length > 0 && (
            <Section key={side} title={`Declarations only in ${name}`}>
              <Code text={declared[side]!.map(({ text }) => text).join("\n")} />
            </Section>
          ),
      )}
      {rows.length > 0 && (
        <Section
          title={rows.length < MOST_ROWS ? "Each difference" : `The first ${MOST_ROWS} differences`}
        >
          <DataTable
            label="Differences"
            rows={rows}
            columns={[
              {
                title: "Entity",
                class: "value",
                cell: ({ entity, kind, left: inLeft }) => (
                  <Link
                    to={{
                      world: kind === DifferenceKind.ENTITY && !decodeValue(inLeft) ? right : left,
                      tab: "entities",
                      entity,
                    }}
                    anew
                  >
                    {entity}
                  </Link>
                ),
              },
              ...values,
            ]}
          />
        </Section>
      )}
    </>
  );
}

function Comparison({ client, left, right }: Sides & { client: Client }): JSX.Element {
  const { value, error } = useLive(
    useCallback<Producer<[Diff, Difference[]]>>(
      async (signal, publish) =>
        publish(
          await Promise.all([
            client.diff(left, right, { signal }),
            client.differences(left, right, { limit: MOST_ROWS, signal }),
          ]),
        ),
      [client, left, right],
    ),
  );
  if (error) return <Problem message={error.message} />;
  return value ? (
    <Report left={left} right={right} diff={value[0]} rows={value[1]} />
  ) : (
    <Loading what="the differences" />
  );
}

export function ComparePage({ client }: { client: Client }): JSX.Element {
  const names = usePart(worlds, (list) => list?.map((info) => info.name).join(" ") ?? "").split(
    " ",
  );
  const sides = { left: useParam("left"), right: useParam("right") };
  const [round, setRound] = useState(0);
  const choice = (side: keyof Sides, label: string): JSX.Element => (
    <select
      aria-label={label}
      value={sides[side] ?? ""}
      onChange={(event) => go({ [side]: event.currentTarget.value })}
    >
      <option value="">Choose a world</option>
      {names.map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
  const { left, right } = sides;
  return (
    <main class="page">
      <div class="page-head">
        <h1>Compare</h1>
        {choice("left", "First world")}
        {choice("right", "Second world")}
        {left && right && <button onClick={() => setRound(round + 1)}>Compare again</button>}
      </div>
      {left && right ? (
        <Comparison key={round} client={client} left={left} right={right} />
      ) : (
        <Empty title="Choose two worlds">
          <p>
            To see what one change does: fork a world, make the change there, and tick both as
            often.
          </p>
        </Empty>
      )}
    </main>
  );
}
