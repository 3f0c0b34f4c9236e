import { OrreryError } from "orrery";
import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../state/actions.js";
import { amend, param, useParam } from "../state/link.js";
import { useWorld } from "../state/world.js";
import { printable } from "../text/format.js";
import { Icon } from "../widgets/icon.js";
import { Empty, Problem } from "../widgets/notices.js";
import { CodeEditor } from "./code_editor.js";
import { check, findingFrom } from "./findings.js";
import { forget, recalled, remember } from "./history.js";
import { Results } from "./results.js";
import { run, type Outcome } from "./run.js";
import { statementsOf } from "./tokens.js";

const FIRST_QUERY = "SELECT * LIMIT 100";
const FIRST_SCRIPT = `CREATE COMPONENT Position (x f32, y f32);
SPAWN 1000 OF Position {x: normal(), y: normal()};
CREATE SYSTEM wander { UPDATE Position = normal(Position, 0.05) };`;
const MODIFIER = /Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl";

interface State {
  /** It grows with each run. */
  round: number;
  stop?: AbortController;
  outcome?: Outcome;
  failure?: string;
}

function History({ onChoose }: { onChoose: (text: string) => void }): JSX.Element | null {
  const [, setCleared] = useState(0);
  const texts = recalled();
  if (texts.length === 0) return null;
  const choose = ({ currentTarget }: JSX.TargetedEvent<HTMLSelectElement>): void => {
    const text = texts[currentTarget.selectedIndex - 1];
    currentTarget.selectedIndex = 0;
    if (text !== undefined) return onChoose(text);
    forget();
    setCleared(Date.now());
  };
  return (
    <select class="history" aria-label="History" onChange={choose}>
      <option disabled selected>
        History
      </option>
      {texts.map((text) => (
        <option key={text}>{printable(text.replace(/\s+/g, " "), 80)}</option>
      ))}
      <option>(Forget all)</option>
    </select>
  );
}

export function EditorTab(): JSX.Element {
  const open = useWorld();
  const frame = useRef<HTMLDivElement>(null);
  const editor = useRef<CodeEditor>();
  const [state, setState] = useState<State>({ round: 0 });
  const latest = useRef({ open, state });
  latest.current = { open, state };

  /** `shown` in the link is the script whose result is on the page, if that only reads. */
  const submit = async (script: string, offset: number, isAsked: boolean): Promise<void> => {
    const { open, state } = latest.current;
    if (state.stop) return;
    const [stop, round, text] = [new AbortController(), state.round + 1, editor.current!.text];
    setState((latest.current.state = { ...state, stop }));
    try {
      const outcome = await run(open.world, script, isAsked && open.may.write, stop.signal);
      setState({ round, outcome });
      if (isAsked && !stop.signal.aborted)
        amend({ shown: outcome.summary === undefined ? script : undefined });
      if (isAsked)
        editor.current?.show(
          text,
          outcome.warnings.map(({ message }) => findingFrom("warning", message, script, offset)),
        );
    } catch (error) {
      const isRefused =
        error instanceof OrreryError &&
        error.reason === "READ_ONLY" &&
        !(isAsked && open.may.write);
      const why = isAsked
        ? "this writes, and you may only read this world"
        : "the link's statements write, so they were not run";
      const failure = isRefused
        ? messageOf(error).replace(/this statement writes.*/, why)
        : messageOf(error);
      setState({ round, failure });
      if (isAsked) editor.current?.show(text, [findingFrom("error", failure, script, offset)]);
    }
  };
  const runChosen = (): void => {
    editor.current!.text = editor.current!.text.trim() === "" ? FIRST_QUERY : editor.current!.text;
    const { text, offset } = editor.current!.chosen;
    remember(text);
    void submit(text, offset, true);
  };
  // Only of one statement, since those after it would be run.
  const explain = (): void => {
    const { text, offset } = editor.current!.chosen;
    const statements = statementsOf(text);
    const {
      from = 0,
      to = 0,
      verb = "",
    } = statements.find((statement) => offset + statement.to >= editor.current!.cursor - 1) ??
    statements.at(-1) ??
    {};
    const prefix = verb === "EXPLAIN" ? "" : "EXPLAIN ";
    void submit(prefix + text.slice(from, to), offset + from - prefix.length, true);
  };

  useLayoutEffect(() => {
    let recall = { at: -1, draft: "" };
    const created = (editor.current = new CodeEditor(
      frame.current!,
      param("text") ?? param("shown") ?? "",
      {
        schema: () => latest.current.open.schema,
        check: (text) => check(latest.current.open.world, text),
        onChange: (text) => amend({ text }),
        onRun: runChosen,
        onExplain: explain,
        onRecall: (step) => {
          const texts = recalled();
          if (texts[recall.at] !== created.text)
            recall = { at: texts[0] === created.text ? 0 : -1, draft: created.text };
          recall.at = Math.max(-1, Math.min(texts.length - 1, recall.at - step));
          created.text = texts[recall.at] ?? recall.draft;
        },
      },
    ));
    const shown = param("shown");
    if (shown !== undefined) void submit(shown, 0, false);
    return () => {
      created.destroy();
      editor.current = undefined;
    };
    // eslint-disable-next-line react-hooks/exhaustive-deps -- These functions use only refs.
  }, []);
  const linked = useParam("text");
  useEffect(() => {
    if (linked !== undefined && linked === param("text")) editor.current!.text = linked;
  }, [linked]);

  const insert = (text: string): void => {
    editor.current!.text = text;
    editor.current!.focus();
  };
  return (
    <div class="page statements">
      <div class="card editor">
        <div class="editor-frame" ref={frame} />
        <div class="toolbar">
          <button class="primary" aria-busy={state.stop !== undefined} onClick={runChosen}>
            <Icon name="play" /> Execute{" "}
            <kbd class="wide" aria-hidden="true">
              {MODIFIER}+Enter
            </kbd>
          </button>
          <button onClick={explain}>Explain</button>
          {state.stop && (
            <button class="plain danger late" onClick={() => state.stop?.abort()}>
              Stop
            </button>
          )}
          <span class="grows" />
          <History onChoose={insert} />
        </div>
      </div>
      {state.failure !== undefined && <Problem message={state.failure} />}
      {state.outcome?.warnings.map(({ message }, i) => (
        <Problem key={i} kind="warning" message={message} />
      ))}
      {state.outcome && <Results key={state.round} outcome={state.outcome} />}
      {state.round === 0 && !state.stop && (
        <Empty title="Ask the world something">
          <p>
            A script commits whole or not at all, and the result of a query stays live. If some text
            is selected, only that runs.
          </p>
          {open.may.write && open.schema.components.length === 0 && (
            <button onClick={() => insert(FIRST_SCRIPT)}>Write a first model for me</button>
          )}
        </Empty>
      )}
    </div>
  );
}
