import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { printable } from "../text/format.js";
import { forget, recalled } from "./history.js";

export function HistoryMenu({
  onChoose,
}: {
  onChoose: (text: string) => void;
}): JSX.Element | null {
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
