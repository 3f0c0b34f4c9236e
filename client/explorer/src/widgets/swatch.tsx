import type { ComponentChildren, JSX } from "preact";
import { printable } from "../text/format.js";

export function Swatch({
  color,
  label,
  children,
}: {
  color: string;
  label: string;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <span class="swatch">
      <i style={{ background: color }} />
      <bdi>{printable(label, 30)}</bdi> {children}
    </span>
  );
}
