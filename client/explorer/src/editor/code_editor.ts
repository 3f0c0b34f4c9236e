import { acceptCompletion, autocompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { linter, lintGutter, setDiagnostics, type Diagnostic } from "@codemirror/lint";
import { RangeSetBuilder, StateField, type Text } from "@codemirror/state";
import {
  Decoration,
  EditorView,
  keymap,
  lineNumbers,
  placeholder,
  type DecorationSet,
} from "@codemirror/view";
import type { WorldSchema } from "orrery/protocol";
import { complete } from "./completion.js";
import type { Finding } from "./findings.js";
import { tokensOf } from "./tokens.js";

const LONGEST_HIGHLIGHTED = 200_000;
const COLORED = ["comment", "string", "number", "variable", "keyword", "type", "function"];
const MARKS = new Map(COLORED.map((kind) => [kind, Decoration.mark({ class: `token-${kind}` })]));

function colorsOf(text: Text): DecorationSet {
  const marks = new RangeSetBuilder<Decoration>();
  for (const { kind, from, to } of tokensOf(text.sliceString(0, LONGEST_HIGHLIGHTED))) {
    if (MARKS.has(kind)) marks.add(from, to, MARKS.get(kind)!);
  }
  return marks.finish();
}

const highlighting = StateField.define<DecorationSet>({
  create: ({ doc }) => colorsOf(doc),
  update: (colors, change) => (change.docChanged ? colorsOf(change.newDoc) : colors),
  provide: (field) => EditorView.decorations.from(field),
});

const underline = (color: string) => ({
  backgroundImage: "none",
  textDecoration: `underline wavy var(--${color})`,
  textUnderlineOffset: "3px",
  textDecorationSkipInk: "none",
});
const theme = EditorView.theme({
  "&": { height: "100%", color: "var(--text)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "13px/1.55 var(--mono)" },
  ".cm-content": { caretColor: "var(--text)", padding: "8px 0" },
  ".cm-placeholder": { color: "var(--muted)" },
  ".cm-gutters": { background: "transparent", border: "none", color: "var(--muted)" },
  ".cm-tooltip": {
    background: "var(--panel)",
    border: "1px solid var(--edge)",
    borderRadius: "6px",
    overflow: "hidden",
    maxWidth: "min(36em, 90vw)",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { font: "13px/1.5 var(--mono)" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "3px 8px" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": {
    background: "var(--accent)",
    color: "var(--on-accent)",
  },
  ".cm-completionMatchedText": { textDecoration: "none", fontWeight: "bold" },
  ".cm-lintRange-error": underline("danger"),
  ".cm-lintRange-warning": underline("warning"),
  // Its own marks are images, which the page's policy doesn't allow.
  ".cm-lint-marker": {
    content: "normal",
    width: "8px",
    height: "8px",
    margin: "3px 1px",
    borderRadius: "50%",
    background: "var(--warning)",
  },
  ".cm-lint-marker-error": { background: "var(--danger)" },
  ...Object.fromEntries(
    COLORED.map((kind) => [`.token-${kind}`, { color: `var(--token-${kind})` }]),
  ),
});

// Left to itself, Chromium gives what is typed over coloured text a style attribute, against the page's policy.
const plainReplacing = EditorView.domEventHandlers({
  beforeinput: (event, view) => {
    // Only Chromium's shadow roots have a selection.
    const selection = (view.root as Partial<Document>).getSelection?.();
    const range = selection?.rangeCount ? selection.getRangeAt(0) : undefined;
    if (event.inputType !== "insertText" || event.data === null || !range || range.collapsed)
      return false;
    const [from, to] = [
      view.posAtDOM(range.startContainer, range.startOffset),
      view.posAtDOM(range.endContainer, range.endOffset),
    ];
    // Only what is in sight is in the page, so the editor may know of more.
    const { main } = view.state.selection;
    const changed = main.from <= from && to <= main.to ? main : { from, to };
    const insert = view.state.toText(event.data);
    view.dispatch({
      changes: { from: changed.from, to: changed.to, insert },
      selection: { anchor: changed.from + insert.length },
      userEvent: "input.type",
      scrollIntoView: true,
    });
    return true;
  },
});

export interface EditorHost {
  schema(): WorldSchema;
  check(text: string): Promise<Finding[]>;
  onChange(text: string): void;
  onRun(): void;
  onExplain(): void;
  /** -1 is the statement before, and 1 the one after. */
  onRecall(step: number): void;
}

function diagnosticsOf(findings: readonly Finding[], length: number): Diagnostic[] {
  return findings.flatMap(({ severity, message, place }) =>
    place
      ? { severity, message, from: Math.min(place.from, length), to: Math.min(place.to, length) }
      : [],
  );
}

/** CodeMirror, set up for statements. */
export class CodeEditor {
  readonly #view: EditorView;
  #ofRun: { text: string; findings: readonly Finding[] } | undefined;

  constructor(parent: HTMLElement, text: string, host: EditorHost) {
    // In a shadow root it adopts its styles. Elsewhere it would add a <style>, which the page's policy forbids.
    const root = parent.attachShadow({ mode: "open" });
    const key = (key: string, action: () => void) => ({ key, run: () => (action(), true) });
    const lint = async (): Promise<Diagnostic[]> => {
      const text = this.text;
      const found = this.#ofRun?.text === text ? undefined : await host.check(text);
      return diagnosticsOf(
        this.#ofRun?.text === text ? this.#ofRun.findings : (found ?? []),
        text.length,
      );
    };
    this.#view = new EditorView({
      root,
      parent: root,
      doc: text,
      extensions: [
        keymap.of([
          key("Mod-Enter", () => host.onRun()),
          key("Shift-Mod-Enter", () => host.onExplain()),
          key("Alt-ArrowUp", () => host.onRecall(-1)),
          key("Alt-ArrowDown", () => host.onRecall(1)),
          { key: "Tab", run: acceptCompletion },
          ...defaultKeymap,
          ...historyKeymap,
        ]),
        history(),
        lintGutter(),
        lineNumbers(),
        highlighting,
        plainReplacing,
        theme,
        placeholder("SELECT * LIMIT 100"),
        autocompletion({ icons: false, override: [(context) => complete(context, host.schema())] }),
        linter(lint, { delay: 500 }),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": "Statements" }),
        EditorView.updateListener.of(({ docChanged }) => docChanged && host.onChange(this.text)),
      ],
    });
  }

  get text(): string {
    return this.#view.state.doc.toString();
  }

  set text(insert: string) {
    const changes = { from: 0, to: this.#view.state.doc.length, insert };
    if (insert !== this.text)
      this.#view.dispatch({
        changes,
        selection: { anchor: this.#view.state.toText(insert).length },
      });
  }

  get cursor(): number {
    return this.#view.state.selection.main.head;
  }

  /** What is selected, or else all. */
  get chosen(): { text: string; offset: number } {
    const { from, to, empty } = this.#view.state.selection.main;
    return empty
      ? { text: this.text, offset: 0 }
      : { text: this.#view.state.sliceDoc(from, to), offset: from };
  }

  /** What a run of that text gave, which stands until it is edited. */
  show(text: string, findings: readonly Finding[]): void {
    if (text !== this.text) return;
    this.#ofRun = { text, findings };
    this.#view.dispatch(setDiagnostics(this.#view.state, diagnosticsOf(findings, text.length)));
  }

  focus(): void {
    this.#view.focus();
  }

  destroy(): void {
    this.#view.destroy();
  }
}
