import type { Entity } from "orrery";
import type { JSX } from "preact";
import type { Box } from "./camera.js";
import type { Point, Viewport } from "./viewport.js";

export const ZOOM_STEP = 1.5;
const KEY_STEP = 40;
/** A press that strays further is a drag. */
const CLICK_SLACK = 4;

interface Outcomes {
  /** Without a box, the view follows the data again. */
  onMove(box: Box | undefined): void;
  onChoose(entity: Entity): void;
}

/** A canvas's handlers for the mouse, fingers and keys. */
export function gesturesFor(
  viewport: Viewport,
  outcomes: Outcomes,
): JSX.HTMLAttributes<HTMLCanvasElement> {
  const pressed = new Map<number, Point>();
  let strayed = 0;
  const move = (...how: Parameters<Viewport["move"]>): void =>
    outcomes.onMove(viewport.move(...how));
  const choose = (at: Point, reach: number): void => {
    const hit = viewport.hitAt(at, reach);
    if (hit) outcomes.onChoose(hit.entity);
  };
  const placeOf = (event: MouseEvent): Point => [event.offsetX, event.offsetY];
  const apart = (a: Point, b: Point): number => Math.hypot(a[0] - b[0], a[1] - b[1]);

  return {
    onPointerDown(event) {
      if (event.button !== 0) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      strayed = pressed.size > 0 ? Infinity : 0;
      pressed.set(event.pointerId, placeOf(event));
    },
    onPointerMove(event) {
      const [from, to] = [pressed.get(event.pointerId), placeOf(event)];
      viewport.setPointer(from ? undefined : to);
      if (from === undefined || (strayed = Math.max(strayed, apart(from, to))) < CLICK_SLACK)
        return;
      pressed.set(event.pointerId, to);
      const other = [...pressed].find(([id]) => id !== event.pointerId)?.[1];
      if (other) move(0, 0, apart(other, to) / apart(other, from), other);
      else move(to[0] - from[0], to[1] - from[1]);
    },
    onPointerUp(event) {
      if (pressed.delete(event.pointerId) && strayed < CLICK_SLACK)
        choose(placeOf(event), event.pointerType === "touch" ? 20 : 8);
    },
    onPointerCancel: (event) => pressed.delete(event.pointerId),
    onPointerLeave: () => viewport.setPointer(undefined),
    onWheel(event) {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
      move(0, 0, Math.exp(-pixels / (event.ctrlKey ? 100 : 400)), placeOf(event));
    },
    onKeyDown(event) {
      const { clientWidth, clientHeight } = event.currentTarget;
      const step = event.shiftKey ? KEY_STEP / 8 : KEY_STEP;
      const keys: Record<string, (() => void) | undefined> = {
        ArrowLeft: () => move(step, 0),
        ArrowRight: () => move(-step, 0),
        ArrowUp: () => move(0, step),
        ArrowDown: () => move(0, -step),
        "+": () => move(0, 0, ZOOM_STEP),
        "=": () => move(0, 0, ZOOM_STEP),
        "-": () => move(0, 0, 1 / ZOOM_STEP),
        "0": () => outcomes.onMove(undefined),
        Enter: () => choose([clientWidth / 2, clientHeight / 2], Infinity),
      };
      const action = event.ctrlKey || event.metaKey || event.altKey ? undefined : keys[event.key];
      if (action) event.preventDefault();
      action?.();
    },
  };
}
