import { quoteName } from "orrery";
import { ComponentStorage, type WorldStats } from "orrery/protocol";
import type { JSX } from "preact";

import { useStore } from "../state/store.js";
import { useWorld } from "../state/world.js";
import { byteSize, count, counted, duration, printable, rounded } from "../text/format.js";
import { Bar, DataTable } from "../widgets/data_table.js";
import { Link } from "../widgets/link.js";
import { Problem, Section } from "../widgets/notices.js";

import { Toggle } from "../widgets/toggle.js";
import { SlowCalls } from "./slow_calls.js";

interface Props {
  stats: WorldStats;
}

function Figures({ stats }: Props): JSX.Element {
  const { clock, entities, server, watches } = stats;
  const tickSeconds = stats.systems.reduce(
    (sum, system) => sum + (system.options?.enabled === false ? 0 : system.lastSeconds),
    0,
  );
  const figures = [
    ["Entities", count(entities?.alive ?? 0), `room for ${count(entities?.capacity ?? 0)}`],
    [
      "Memory",
      byteSize(stats.bytes),
      `server: ${byteSize(server?.memoryBytes ?? 0)} of ${byteSize(server?.memoryLimit ?? 0)}`,
    ],
    [
      "Last tick",
      duration(tickSeconds),
      clock?.running
        ? `${rounded(clock.measuredRate, 3)} of ${clock.rate} a second, ${count(clock.overruns)} late`
        : "paused",
    ],
    ["Revision", count(stats.header?.revision ?? 0), `seed ${stats.seed}`],
    [
      "Watches",
      count(watches?.watchers ?? 0),
      `${byteSize(watches?.historyBytes ?? 0)} of history`,
    ],
  ];
  return (
    <dl class="figures">
      {figures.map(([title, figure, note]) => (
        <div key={title} class="card">
          <dt>{title}</dt>
          <dd>
            <strong>{figure}</strong>
            <small>{note}</small>
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Systems({ stats: { systems } }: Props): JSX.Element {
  const { world, may } = useWorld();
  const total = systems.reduce((sum, system) => sum + system.totalSeconds, 0);
  if (systems.length === 0)
    return <p class="muted">None, so a tick changes nothing. CREATE SYSTEM makes one.</p>;
  return (
    <>
      <DataTable
        label="Systems"
        rows={systems}
        keyOf={(system) => system.name}
        columns={[
          {
            title: "System",
            class: "name",
            cell: ({ name, native }) =>
              native ? (
                printable(name)
              ) : (
                <Link to={{ tab: "schema", find: name }}>{printable(name)}</Link>
              ),
          },
          {
            title: "Share",
            class: "share wide",
            cell: (system) => <Bar share={system.totalSeconds / total} />,
          },
          { title: "Last", class: "number", cell: (system) => duration(system.lastSeconds) },
          {
            title: "Mean",
            class: "number",
            cell: (system) => duration(system.totalSeconds / Math.max(1, Number(system.runs))),
          },
          { title: "Runs", class: "number wide", cell: (system) => count(system.runs) },
          {
            title: "Enabled",
            class: "number",
            cell: ({ name, native, options }) =>
              may.write && !native ? (
                <Toggle
                  label={`Enable ${name}`}
                  isOn={options?.enabled !== false}
                  write={(isOn) =>
                    world.execute(`ALTER SYSTEM ${quoteName(name)} ${isOn ? "ENABLE" : "DISABLE"}`)
                  }
                />
              ) : options?.enabled === false ? (
                "no"
              ) : (
                "yes"
              ),
          },
        ]}
      />
      {systems.flatMap(({ name, skips, lastError, lastErrorTick, warnings }) => [
        skips > 0n && (
          <Problem
            key={name}
            kind="warning"
            message={`${name} was skipped ${counted(skips, "time")}, last in tick ${count(lastErrorTick)}: ${lastError}`}
          />
        ),
        ...warnings.map(({ message }) => (
          <Problem key={name + message} kind="warning" message={`${name}: ${message}`} />
        )),
      ])}
    </>
  );
}

function Memory({ stats }: Props): JSX.Element {
  const largestFirst = <T extends { bytes: bigint }>(list: T[]): T[] =>
    [...list].sort((a, b) => Number(b.bytes - a.bytes));
  const sizes = [
    {
      title: "Share",
      class: "share wide",
      cell: (row: { bytes: bigint }) => <Bar share={Number(row.bytes) / Number(stats.bytes)} />,
    },
    {
      title: "Entities",
      class: "number",
      cell: (row: { entities: bigint }) => count(row.entities),
    },
    {
      title: "Each",
      class: "number wide",
      cell: (row: { bytesPerEntity: bigint }) => byteSize(row.bytesPerEntity),
    },
    { title: "Memory", class: "number", cell: (row: { bytes: bigint }) => byteSize(row.bytes) },
  ];
  const chips = (names: string[]): JSX.Element[] | string =>
    names.length > 0
      ? names.map((name) => (
          <span key={name} class="chip">
            {printable(name)}
          </span>
        ))
      : "no components";
  return (
    <>
      <Section title="Archetypes">
        {stats.archetypes.length === 0 ? (
          <p class="muted">None yet. Each set of components that entities have is one.</p>
        ) : (
          <DataTable
            label="Archetypes"
            rows={largestFirst(stats.archetypes)}
            columns={[{ title: "Components", cell: (row) => chips(row.components) }, ...sizes]}
          />
        )}
      </Section>
      {stats.components.length > 0 && (
        <Section title="Components">
          <DataTable
            label="Components"
            rows={largestFirst(stats.components)}
            columns={[
              { title: "Component", class: "name", cell: (row) => printable(row.name) },
              {
                title: "Storage",
                class: "wide",
                cell: (row) =>
                  [
                    ComponentStorage[row.options?.storage ?? ComponentStorage.TABLE].toLowerCase(),
                    ...row.indexes.map(({ name }) => `index ${printable(name)}`),
                  ].join(", "),
              },
              ...sizes,
            ]}
          />
        </Section>
      )}
    </>
  );
}

export function StatsTab(): JSX.Element {
  const open = useWorld();
  const stats = useStore(open.stats);
  return (
    <div class="page">
      {stats.stale && (
        <Problem
          kind="warning"
          message="The world is too busy to answer, so some of these figures are from an earlier revision."
        />
      )}
      <Figures stats={stats} />
      <SlowCalls {...open} mayCancel={open.may.cancel} />
      <Section title="Systems">
        <Systems stats={stats} />
      </Section>
      <Memory stats={stats} />
    </div>
  );
}
