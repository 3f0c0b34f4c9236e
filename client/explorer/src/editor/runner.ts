import { OrreryError } from "orrery";
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../state/actions.js";
import { amend, param, useParam } from "../state/link.js";
import { useWorld } from "../state/world.js";
import { run, type Outcome } from "./run.js";

export interface RunState {
  /** It grows with each run. */
  round: number;
  /** While a script runs. */
  stop?: AbortController;
  outcome?: Outcome;
  failure?: string;
}

/** Only `execute` may write. */
export type Purpose = "execute" | "explain" | "link";

const WHY_NOT_WRITTEN: Record<Purpose, string> = {
  execute: "this writes, and you may only read this world",
  explain: "this would write, which Explain never does",
  link: "the link's statements write, so they were not run",
};

/** Runs one script at a time. The link's `shown` is the one whose result is on the page, if that only reads. */
export function useRunner(): [
  RunState,
  (script: string, purpose: Purpose) => Promise<RunState | undefined>,
] {
  const open = useWorld();
  const [state, setState] = useState<RunState>({ round: 0 });
  const latest = useRef({
    open,
    state,
    shown: undefined as string | undefined,
    isGone: false,
  }).current;
  latest.open = open;
  const publish = (next: RunState): void => setState((latest.state = next));

  const submit = async (script: string, purpose: Purpose): Promise<RunState | undefined> => {
    if (latest.state.stop) return undefined;
    const [stop, round] = [new AbortController(), latest.state.round + 1];
    const mayWrite = purpose === "execute" && latest.open.may.write;
    publish({ ...latest.state, stop });
    try {
      publish({ round, outcome: await run(latest.open.world, script, mayWrite, stop.signal) });
    } catch (error) {
      const isRefused = !mayWrite && error instanceof OrreryError && error.reason === "READ_ONLY";
      publish({
        round,
        failure: isRefused
          ? messageOf(error).replace(/this statement writes.*/, WHY_NOT_WRITTEN[purpose])
          : messageOf(error),
      });
    }
    const { outcome } = latest.state;
    if (purpose !== "link" && !latest.isGone)
      amend({
        shown: (latest.shown = outcome && outcome.summary === undefined ? script : undefined),
      });
    return latest.state;
  };

  const shown = useParam("shown");
  useEffect(() => {
    if (state.stop || param("shown") === latest.shown) return;
    latest.shown = param("shown");
    if (latest.shown === undefined) publish({ round: latest.state.round + 1 });
    else void submit(latest.shown, "link");
    // eslint-disable-next-line react-hooks/exhaustive-deps -- The functions use only `latest`.
  }, [shown, state.stop]);
  useEffect(() => () => void (latest.isGone = true), [latest]);
  return [state, submit];
}
