import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { tokensOf } from "./tokens.js";

const LONGEST_HIGHLIGHTED = 50_000;

/** Statements to read. */
export function Code({ text }: { text: string }): JSX.Element {
  return useMemo(() => {
    const spans = [...tokensOf(text.slice(0, LONGEST_HIGHLIGHTED))].map(({ kind, from, to }) =>
      ["blank", "name", "symbol"].includes(kind) ? (
        text.slice(from, to)
      ) : (
        <span key={from} class={`token-${kind}`}>
          {text.slice(from, to)}
        </span>
      ),
    );
    return (
      <pre class="code">
        {spans}
        {text.slice(LONGEST_HIGHLIGHTED)}
      </pre>
    );
  }, [text]);
}
