import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { act, expectOnline } from "../state/actions.js";
import { param } from "../state/link.js";
import { usePart, useStore } from "../state/store.js";
import { useRows, useWorld } from "../state/world.js";
import { count, counted, printable, rounded } from "../text/format.js";
import { parseNumber } from "../text/parse.js";
import { Icon } from "../widgets/icon.js";
import { Link } from "../widgets/link.js";
import { Problem } from "../widgets/notices.js";
import { TextInput } from "../widgets/text_input.js";

const FIRST_RATE = 10;

function finite(text: string | undefined): number | undefined {
  return Number.isFinite(Number(text)) ? Number(text) : undefined;
}

/** The world's own value, or one that was typed since that, or `used`, last changed. */
function useSetting(
  ofWorld: number | undefined,
  first: number,
  used: unknown,
): [number, (typed: number) => void] {
  const [value, setValue] = useState(first);
  useEffect(() => void (ofWorld === undefined || setValue(ofWorld)), [ofWorld, used]);
  return [value, setValue];
}

/** A change of rate keeps `dt`, so that it changes how fast the model runs and not what it does. */
function Controls({ hasTicked }: { hasTicked: boolean }): JSX.Element {
  const { world, stats } = useWorld();
  const running = usePart(stats, ({ clock }) => clock?.running ?? false);
  // The link's pace is only for a world that has none yet. Before its first tick, asking for dt fails.
  const last = useRows(`SELECT dt, tick, ${hasTicked}`).value?.row(0);
  const [dt, setDt] = useSetting(
    last?.dt as number | undefined,
    finite(param("dt")) ?? 1,
    last?.tick,
  );
  const [rate, setRate] = useSetting(
    usePart(stats, ({ clock }) => clock?.rate || undefined),
    finite(param("rate")) ?? FIRST_RATE,
    running,
  );

  const setPace = async (next: { rate: number; dt: number }): Promise<void> => {
    if (!(next.rate >= 0.001 && next.rate <= 1e6)) throw new Error("type from 0.001 to 1000000");
    if (!Number.isFinite(next.dt)) throw new Error("type a finite number");
    if (running) expectOnline();
    setRate(next.rate);
    setDt(next.dt);
    if (running) await world.start(next.rate, { dt: next.dt });
  };
  const step = async (): Promise<void> => {
    try {
      await Promise.all([running && world.pause(), world.tick(dt)]);
    } catch (error) {
      if ((await world.stats()).failure === undefined) throw error; // Otherwise the banner tells.
    }
  };
  const atPace = (action: () => Promise<void>) => (): void => {
    const wrong = document.querySelector<HTMLElement>('.pace [aria-invalid="true"]');
    if (wrong) wrong.focus();
    else act(action);
  };
  return (
    <>
      <button
        class="primary run"
        data-repeats={running || undefined}
        onClick={running ? () => act(() => world.pause()) : atPace(() => world.start(rate, { dt }))}
      >
        <Icon name={running ? "pause" : "play"} /> {running ? "Pause" : "Run"}
      </button>
      <button data-repeats onClick={atPace(step)}>
        <Icon name="step" /> Step
      </button>
      <span class="pace">
        <span aria-hidden="true">ticks/s</span>
        <TextInput
          label="Ticks a second"
          text={String(rate)}
          onCommit={(typed) => setPace({ rate: parseNumber(typed), dt })}
        />
      </span>
      <span class="pace">
        <span aria-hidden="true">dt</span>
        <TextInput
          label="dt"
          text={String(Number(dt.toPrecision(6)))}
          onCommit={(typed) => setPace({ rate, dt: parseNumber(typed) })}
        />
      </span>
    </>
  );
}

function Readout({ tick }: { tick: bigint | undefined }): JSX.Element {
  const { clock, entities, tick: lastKnown } = useStore(useWorld().stats);
  return (
    <p class="readout">
      <span class={clock?.running ? "state running" : "state"}>
        {clock?.running ? "running" : "paused"}
      </span>
      {clock?.running && clock.behind && (
        <span class="behind">behind, at {rounded(clock.measuredRate, 3)} ticks/s</span>
      )}
      <span>
        tick <strong data-testid="tick">{count(tick ?? lastKnown)}</strong>
      </span>
      <span>{counted(entities?.alive ?? 0, "entity", "entities")}</span>
    </p>
  );
}

export function Clock(): JSX.Element {
  const { may } = useWorld();
  const tick = useRows("SELECT tick", {}, 10).value?.item() as bigint | undefined;
  return (
    <div class="clock" role="group" aria-label="Clock">
      {may.tick && <Controls hasTicked={Boolean(tick)} />}
      {!may.write && <span class="chip">read only</span>}
      <Readout tick={tick} />
    </div>
  );
}

export function PauseNotice(): JSX.Element | null {
  const { stats, may } = useWorld();
  const system = usePart(stats, ({ failure }) => failure?.system);
  const message = usePart(stats, ({ failure }) => failure?.message);
  if (message === undefined) return null;
  return (
    <div class="banner error">
      <p>
        <strong>
          Paused, because {system ? `the system ${printable(system)}` : "a tick"} failed.
        </strong>{" "}
        That tick was undone.{" "}
        {may.write
          ? "Mend the values or the system, or disable it, and run again."
          : "Someone who may write has to mend it."}{" "}
        <Link to={{ tab: "schema", find: system }}>See the system</Link>
      </p>
      <Problem message={message} />
    </div>
  );
}
