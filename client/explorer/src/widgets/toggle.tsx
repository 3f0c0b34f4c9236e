import type { JSX } from "preact";
import { act } from "../state/actions.js";

/** A checkbox that shows what the world has, and so doesn't change until that does. */
export function Toggle({
  label,
  isOn,
  write,
}: {
  label: string;
  isOn: boolean;
  write: (isOn: boolean) => Promise<unknown>;
}): JSX.Element {
  const toggle = (event: Event): void => {
    event.preventDefault();
    act(() => write(!isOn));
  };
  return <input type="checkbox" aria-label={label} checked={isOn} onClick={toggle} />;
}
