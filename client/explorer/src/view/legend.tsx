import { CalendarDate } from "orrery";
import type { JSX } from "preact";
import { seriesColor, themeColor } from "../state/theme.js";
import { printable, rounded } from "../text/format.js";
import { Swatch } from "../widgets/swatch.js";
import { rampOf } from "./palette.js";
import type { LiveLayer } from "./scene.js";

export function Legend({
  of: { layer, colorScale, marks },
}: {
  of: LiveLayer;
}): JSX.Element | null {
  const { legend } = colorScale;
  if (legend.kind === "none" || marks?.bounds === undefined) return null;
  if (legend.kind === "classes") {
    return (
      <span class="legend">
        {!layer.color.includes(legend.labels[0] ?? "") && (
          <span class="muted">{printable(layer.color, 30)}</span>
        )}
        {legend.labels.map((label, i) => (
          <Swatch key={i} color={seriesColor(i)} label={label} />
        ))}
        {legend.hasOthers && <Swatch color={themeColor("missing")} label="other" />}
      </span>
    );
  }
  if (legend.low > legend.high) return null;
  const [low, high] = [legend.low, legend.high].map((end) =>
    legend.isDate ? new CalendarDate(end).toString() : rounded(end, 3),
  );
  return (
    <span class="legend">
      <span class="muted">{printable(layer.color, 30)}</span>
      <span class="swatch">
        {low}
        {low !== high && (
          <i
            class="ramp"
            style={{ background: `linear-gradient(to right, ${rampOf(layer.shape).join(", ")})` }}
          />
        )}
        {low !== high && high}
      </span>
    </span>
  );
}
