import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { usePart, useStore } from "../state/store.js";
import { isDark, seriesColor, themeColor } from "../state/theme.js";
import { count, rounded } from "../text/format.js";
import { Swatch } from "../widgets/swatch.js";
import type { Recording } from "./recording.js";

const HEIGHT = 150;
const REDRAW_MS = 100;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 5 });

function axisLabel(value: number): string {
  const size = Math.abs(value);
  return size >= 1e15 || (size > 0 && size < 1e-4) ? value.toExponential(1) : compact.format(value);
}

function optionsFor(
  lines: number,
  width: number,
  onCursor: (index: number | undefined) => void,
): uPlot.Options {
  const axis: uPlot.Axis = {
    stroke: themeColor("muted"),
    font: "11px system-ui, sans-serif",
    grid: { stroke: themeColor("line"), width: 1 },
    ticks: { show: false },
    gap: 4,
    values: (_, splits) => splits.map(axisLabel),
  };
  const wholeSteps = Array.from(
    { length: 48 },
    (_, i) => [1, 2, 5][i % 3]! * 10 ** Math.floor(i / 3),
  );
  return {
    width,
    height: HEIGHT,
    padding: [8, 14, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false } },
    scales: {
      x: { time: false, range: (_, low, high) => [low, Math.max(high, low + 10)] },
      // uPlot never ends if the steps are too fine for the numbers.
      y: {
        range: (_, low, high) =>
          uPlot.rangeNum(
            low ?? 0,
            Math.min(1e300, high - low < 1e-9 * Math.abs(low) ? low : (high ?? 1)),
            0.1,
            true,
          ),
      },
    },
    axes: [
      { ...axis, size: 22, incrs: wholeSteps },
      { ...axis, size: 50, space: 26 },
    ],
    series: [
      {},
      ...Array.from({ length: lines }, (_, i) => ({
        stroke: seriesColor(i),
        width: 1.75,
        points: { show: (chart: uPlot) => chart.data[0].length === 1 },
      })),
    ],
    hooks: { setCursor: [({ cursor }) => onCursor(cursor.idx ?? undefined)] },
  };
}

/** Its legend has the values under the pointer, or else the latest. */
export function Chart({ recording }: { recording: Recording }): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const dark = useStore(isDark);
  const lines = usePart(recording.version, () => recording.lines.size);
  const [pointedAt, point] = useState<number>();
  const [, setDrawn] = useState(0);

  useEffect(() => {
    const data = (): uPlot.AlignedData => [
      recording.ticks,
      ...[...recording.lines.values()].slice(0, lines),
    ];
    const chart = new uPlot(
      optionsFor(lines, frame.current!.clientWidth, point),
      data(),
      frame.current!,
    );
    const observer = new ResizeObserver(([entry]) =>
      chart.setSize({ width: entry!.contentRect.width, height: HEIGHT }),
    );
    observer.observe(frame.current!);
    let timer: ReturnType<typeof setTimeout> | undefined;
    const unsubscribe = recording.version.subscribe(() => {
      timer ??= setTimeout(() => {
        timer = undefined;
        chart.setData(data());
        setDrawn(recording.version.value);
      }, REDRAW_MS);
    });
    return () => {
      unsubscribe();
      clearTimeout(timer);
      observer.disconnect();
      chart.destroy();
    };
  }, [recording, lines, dark]);

  const at = pointedAt ?? recording.ticks.length - 1;
  return (
    <>
      <div class="chart" ref={frame} role="img" aria-label={`${recording.select}, over ticks`} />
      <p class="legend">
        {[...recording.lines].map(([label, values], i) => (
          <Swatch key={label} color={seriesColor(i)} label={label}>
            <strong>{typeof values[at] === "number" ? rounded(values[at]) : "–"}</strong>
          </Swatch>
        ))}
        {at >= 0 && <span class="muted">at tick {count(recording.ticks[at] ?? 0)}</span>}
      </p>
    </>
  );
}
