import type { WorldStats } from "orrery/protocol";
import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { amend, useListParam } from "../state/link.js";
import { usePart } from "../state/store.js";
import { useSurvey } from "../state/survey.js";
import { useWorld } from "../state/world.js";
import { toCsvOfRows } from "../text/csv.js";
import { download } from "../widgets/download.js";
import { IconButton } from "../widgets/icon.js";
import { Problem, Section } from "../widgets/notices.js";
import { TextInput } from "../widgets/text_input.js";
import { Chart } from "./chart.js";
import { guessPlots } from "./guess.js";
import { Recording } from "./recording.js";

const MOST_PLOTS = 12;

/** A query is run again for each point, so a large world gets fewer. */
function rateOfPlots({ entities }: WorldStats): number {
  return Math.min(100, Math.max(1, 5e5 / Number(entities?.alive ?? 0)));
}

/** A recording for each query of the link, or else for a guess. One goes on for as long as its query is there. */
export function usePlots(): readonly Recording[] {
  const { world, stats } = useWorld();
  const [chosen, survey] = [useListParam("plots"), useSurvey()];
  const selects = useMemo(
    () =>
      [
        ...new Set(chosen?.filter((select) => typeof select === "string") ?? guessPlots(survey)),
      ].slice(0, MOST_PLOTS),
    [chosen, survey],
  );
  const [plots, setPlots] = useState<readonly Recording[]>([]);
  const current = useRef(plots);
  useEffect(() => {
    const before = current.current;
    current.current = selects.map(
      (select) =>
        before.find((plot) => plot.select === select && plot.failure === undefined) ??
        new Recording(world, select, rateOfPlots(stats.value)),
    );
    for (const plot of before) if (!current.current.includes(plot)) plot.close();
    setPlots(current.current);
  }, [world, stats, selects]);
  useEffect(() => () => current.current.forEach((plot) => plot.close()), []);
  return plots;
}

function Plot({
  recording,
  onChange,
}: {
  recording: Recording;
  onChange: (select: string) => void;
}): JSX.Element {
  const { world } = useWorld();
  const failure = usePart(recording.version, () => recording.failure);
  const save = (): void => {
    const lines = [...recording.lines.values()];
    const rows = recording.ticks.map((tick, i) => [
      tick,
      ...lines.map((values) => values[i] ?? null),
    ]);
    download(`${world.name}-plot.csv`, toCsvOfRows([["tick", ...recording.lines.keys()], ...rows]));
  };
  return (
    <div class="group plot" role="group" aria-label={recording.select}>
      <div class="row">
        <TextInput
          label="Query of the plot"
          class="code"
          multiline
          text={recording.select}
          onCommit={onChange}
        />
        {failure === undefined && (
          <IconButton icon="download" label="Download the plot as CSV" onClick={save} />
        )}
        <IconButton icon="close" label="Remove the plot" onClick={() => onChange("")} />
      </div>
      {failure === undefined ? <Chart recording={recording} /> : <Problem message={failure} />}
    </div>
  );
}

export function Plots({ plots }: { plots: readonly Recording[] }): JSX.Element {
  const replace = (at: number, select: string): void => {
    const selects = plots.map((plot) => plot.select);
    selects[at] = select.trim();
    amend({ plots: JSON.stringify(selects.filter(Boolean)) });
  };
  return (
    <Section title="Plots">
      {plots.map((recording, at) => (
        <Plot key={at} recording={recording} onChange={(select) => replace(at, select)} />
      ))}
      {plots.length < MOST_PLOTS && (
        <div class="group">
          <TextInput
            label="New plot"
            class="code"
            text=""
            placeholder="Plot a query: SELECT count(*)"
            onCommit={(select) => replace(plots.length, select)}
          />
          {plots.length === 0 && (
            <p class="muted">Each column of numbers becomes a line over ticks.</p>
          )}
        </div>
      )}
    </Section>
  );
}
