import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { amend, param, useParam } from "../state/link.js";
import { useWorld } from "../state/world.js";
import { Icon } from "../widgets/icon.js";
import { Empty, Problem } from "../widgets/notices.js";
import { CodeEditor } from "./code_editor.js";
import { check, findingFrom } from "./findings.js";
import { recalled, remember } from "./history.js";
import { HistoryMenu } from "./history_menu.js";
import { Results } from "./results.js";
import { useRunner, type Purpose } from "./runner.js";
import { statementsOf } from "./tokens.js";

const FIRST_QUERY = "SELECT * LIMIT 100";
const FIRST_SCRIPT = `CREATE COMPONENT Position (x f32, y f32);
SPAWN 1000 OF Position {x: normal(), y: normal()};
CREATE SYSTEM wander { UPDATE Position = normal(Position, 0.05) };`;
const MODIFIER = /Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl";

export function EditorTab(): JSX.Element {
  const open = useWorld();
  const frame = useRef<HTMLDivElement>(null);
  const editor = useRef<CodeEditor>();
  const [state, runScript] = useRunner();
  const latest = useRef(open);
  latest.current = open;
  const isBusy = useRef(false);
  isBusy.current = state.stop !== undefined;

  /** The script begins at `offset` of the editor's text. */
  const submit = async (script: string, offset: number, purpose: Purpose): Promise<void> => {
    const { text } = editor.current!;
    const { outcome, failure } = (await runScript(script, purpose)) ?? {};
    const warnings = outcome?.warnings.map(({ message }) =>
      findingFrom("warning", message, script, offset),
    );
    editor.current?.show(
      text,
      failure === undefined ? (warnings ?? []) : [findingFrom("error", failure, script, offset)],
    );
  };
  const runChosen = (): void => {
    if (isBusy.current) return;
    editor.current!.text = editor.current!.text.trim() === "" ? FIRST_QUERY : editor.current!.text;
    const { text, offset } = editor.current!.chosen;
    remember(text);
    void submit(text, offset, "execute");
  };
  // Only of one statement, since those after it would be run.
  const explain = (): void => {
    if (isBusy.current) return;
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
    void submit(prefix + text.slice(from, to), offset + from - prefix.length, "explain");
  };

  useLayoutEffect(() => {
    let recall = { at: -1, draft: "" };
    const created = (editor.current = new CodeEditor(
      frame.current!,
      param("text") ?? param("shown") ?? "",
      {
        schema: () => latest.current.schema,
        check: (text) => check(latest.current.world, text),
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
    const first = created.text;
    return () => {
      if (created.text !== first) remember(created.text); // A draft is not lost.
      created.destroy();
      editor.current = undefined;
    };
    // eslint-disable-next-line react-hooks/exhaustive-deps -- These functions use only refs.
  }, []);
  const replace = (text: string): void => {
    if (editor.current!.text !== text) remember(editor.current!.text);
    editor.current!.text = text;
  };
  const [text, shown] = [useParam("text"), useParam("shown")];
  useEffect(() => {
    const linked = param("text") ?? (editor.current!.text === "" ? undefined : param("shown"));
    if (linked !== undefined) replace(linked);
  }, [text, shown]);

  const insert = (text: string): void => {
    replace(text);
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
          <HistoryMenu onChoose={insert} />
        </div>
      </div>
      {state.failure !== undefined && <Problem message={state.failure} />}
      {state.outcome?.warnings.map(({ message }, i) => (
        <Problem key={i} kind="warning" message={message} />
      ))}
      {state.outcome && <Results key={state.round} outcome={state.outcome} />}
      {!state.outcome && state.failure === undefined && !state.stop && (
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
