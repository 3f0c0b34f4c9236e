import { Entity, type Value } from "orrery";
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { amend, go, useParam } from "../state/link.js";
import { useStore } from "../state/store.js";
import { isDark } from "../state/theme.js";
import { useRows } from "../state/world.js";
import { cellText, counted, printable, rounded } from "../text/format.js";
import { IconButton } from "../widgets/icon.js";
import { Empty, Loading } from "../widgets/notices.js";
import { boxFrom, boxToText, type Box } from "./camera.js";
import { gesturesFor, ZOOM_STEP } from "./gestures.js";
import { Legend } from "./legend.js";
import type { LiveLayer } from "./scene.js";
import type { Viewport } from "./viewport.js";

function brief(value: Value): string {
  return typeof value === "number" && !Number.isInteger(value)
    ? rounded(value, 5)
    : printable(cellText(value), 40);
}

function NameOf({ entity }: { entity: Entity }): JSX.Element {
  const name = useRows("SELECT $e->name", { e: entity }, 1).value?.item();
  return <bdi>{typeof name === "string" && printable(name, 40)}</bdi>;
}

function Tooltip({
  viewport,
  frame,
}: {
  viewport: Viewport;
  frame: HTMLElement | null;
}): JSX.Element | null {
  const hit = useStore(viewport.hovered);
  if (!hit || !frame) return null;
  // On the side of the pointer that has room.
  const [x, y] = hit.at;
  const [width, height] = [frame.clientWidth, frame.clientHeight];
  const style = {
    ...(x < width / 2 ? { left: x + 14 } : { right: width - x + 14 }),
    ...(y < height / 2 ? { top: y + 14 } : { bottom: height - y + 14 }),
  };
  return (
    <div class="tooltip card" role="tooltip" style={style}>
      <strong>
        <NameOf entity={hit.entity} /> <span class="handle">{hit.entity.toString()}</span>
      </strong>
      {hit.values.map(([name, value], i) => (
        <div key={i}>
          <span class="muted">{printable(name, 30)}</span> <bdi>{brief(value)}</bdi>
        </div>
      ))}
    </div>
  );
}

interface Props {
  viewport: Viewport;
  layers: readonly LiveLayer[];
}

function Notice({ viewport, layers }: Props): JSX.Element | null {
  useStore(viewport.paintings);
  if (layers.length === 0 || layers.some(({ marks }) => marks?.bounds)) return null;
  if (layers.some((layer) => layer.isLoading)) return <Loading what="the view" />;
  const hasFailed = layers.some((layer) => layer.failure !== undefined);
  return (
    <Empty title={hasFailed ? "This can't be drawn" : "Nothing to draw"}>
      <p>
        {hasFailed
          ? "See what is wrong, under Layers."
          : "No entity has a number for both x and y. Change the columns or the filter under Layers."}
      </p>
    </Empty>
  );
}

function Footer({ viewport, layers }: Props): JSX.Element {
  useStore(viewport.paintings);
  const rate = useStore(viewport.rate);
  const drawn = layers.reduce((sum, { marks }) => sum + (marks?.x.length ?? 0), 0);
  return (
    <div class="stage-foot">
      {layers.map((layer, i) => (
        <Legend key={i} of={layer} />
      ))}
      <span class="muted drawn" data-testid="drawn">
        {counted(drawn, "entity", "entities")}
        {rate > 1 && `, ${rate} updates/s`}
      </span>
      {layers.length > 0 && (
        <div class="zoom">
          <IconButton
            icon="plus"
            repeats
            label="Zoom in"
            onClick={() => onMove(viewport.move(0, 0, ZOOM_STEP))}
          />
          <IconButton
            icon="minus"
            repeats
            label="Zoom out"
            onClick={() => onMove(viewport.move(0, 0, 1 / ZOOM_STEP))}
          />
          <IconButton icon="fit" label="Fit all" onClick={() => onMove(undefined)} />
        </div>
      )}
    </div>
  );
}

export function Stage({
  viewport,
  layers,
  children,
}: Props & { children: ComponentChildren }): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [dark, box, handle] = [useStore(isDark), useParam("box"), useParam("entity")];
  useEffect(() => viewport.attach(canvas.current!), [viewport, dark]);
  useEffect(() => viewport.setBox(boxFrom(box)), [viewport, box]);
  useEffect(() => viewport.setChosen(Entity.parse(handle ?? "")), [viewport, handle]);
  const gestures = useMemo(
    () =>
      gesturesFor(viewport, { onMove, onChoose: (entity) => go({ entity: entity.toString() }) }),
    [viewport],
  );
  return (
    <section class="stage" aria-label="Picture">
      <div class="canvas-frame">
        <canvas
          ref={canvas}
          tabIndex={0}
          role="application"
          aria-label="The world's entities. Arrows pan, plus and minus zoom, 0 fits, and Enter inspects the entity nearest the middle."
          {...gestures}
        />
        <div class="cover">{children ?? <Notice viewport={viewport} layers={layers} />}</div>
        <Tooltip viewport={viewport} frame={canvas.current} />
      </div>
      <Footer viewport={viewport} layers={layers} />
    </section>
  );
}

function onMove(box: Box | undefined): void {
  amend({ box: box && boxToText(box) });
}
