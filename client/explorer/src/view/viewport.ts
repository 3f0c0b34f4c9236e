import type { Entity } from "orrery";
import { Store } from "../state/store.js";
import { Camera, fitted, type Box } from "./camera.js";
import { isSpatial } from "./layer.js";
import { Painter } from "./painter.js";
import { boundsOf, hitAt, type Hit, type LiveLayer } from "./scene.js";

/** A place on the canvas, in the page's pixels. */
export type Point = readonly [number, number];

/** What a canvas shows. It paints at most once a frame, and only after a change. */
export class Viewport {
  /** Updates that were painted in the last second. */
  readonly rate = new Store(0);
  readonly hovered = new Store<(Hit & { at: Point }) | undefined>(undefined);
  /** Grows with each painting. */
  readonly paintings = new Store(0);

  #canvas: HTMLCanvasElement | undefined;
  #painter: Painter | undefined;
  #layers: readonly LiveLayer[] = [];
  #chosen: Entity | undefined;
  #pointer: Point | undefined;
  // Without a box of the user's, it follows the data.
  #box: Box | undefined;
  #fitted: Box | undefined;
  #isDue = false;
  #painted = 0;
  #paintedRevision = 0;

  /** Again after the theme has changed. The function that it gives undoes it. */
  attach(canvas: HTMLCanvasElement): () => void {
    [this.#canvas, this.#painter] = [canvas, new Painter(canvas)];
    const observer = new ResizeObserver(() => this.#invalidate());
    observer.observe(canvas);
    let since = performance.now();
    const meter = setInterval(() => {
      this.rate.value = Math.round((1000 * this.#painted) / (performance.now() - since));
      [this.#painted, since] = [0, performance.now()];
    }, 1000);
    return () => {
      observer.disconnect();
      clearInterval(meter);
      this.#canvas = undefined;
    };
  }

  setLayers(layers: readonly LiveLayer[]): void {
    [this.#layers, this.#fitted] = [layers, undefined];
    this.#invalidate();
  }

  setBox(box: Box | undefined): void {
    [this.#box, this.#fitted] = [box, undefined];
    this.#invalidate();
  }

  setChosen(entity: Entity | undefined): void {
    this.#chosen = entity;
    this.#invalidate();
  }

  setPointer(at: Point | undefined): void {
    this.#pointer = at;
    this.#hover();
  }

  readonly onUpdate = (): void => this.#invalidate();

  /** Drags the picture, and magnifies it around a place, by default the middle. Gives the new box. */
  move(dx: number, dy: number, zoom = 1, at?: Point): Box {
    const box = this.#camera().moved(
      dx * density(),
      dy * density(),
      zoom,
      at && at[0] * density(),
      at && at[1] * density(),
    );
    this.setBox(box);
    return box;
  }

  hitAt([x, y]: Point, reach: number): Hit | undefined {
    return hitAt(this.#layers, this.#camera(), [x * density(), y * density()], reach * density());
  }

  #camera(): Camera {
    const bounds = this.#box ? undefined : boundsOf(this.#layers);
    if (bounds) this.#fitted = fitted(bounds, this.#fitted);
    const side = (length = 0): number => Math.max(1, Math.round(length * density()));
    const first = this.#layers[0]?.layer;
    const box = this.#box ?? this.#fitted ?? { x0: -1, x1: 1, y0: -1, y1: 1 };
    return new Camera(
      box,
      side(this.#canvas?.clientWidth),
      side(this.#canvas?.clientHeight),
      first !== undefined && isSpatial(first),
    );
  }

  #hover(): void {
    const hit = this.#pointer && this.hitAt(this.#pointer, 8);
    this.hovered.value = hit && { ...hit, at: this.#pointer! };
  }

  #invalidate(): void {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      if (this.#canvas === undefined) return;
      const camera = this.#camera();
      if (this.#canvas.width !== camera.width || this.#canvas.height !== camera.height)
        Object.assign(this.#canvas, { width: camera.width, height: camera.height });
      this.#painter?.paint(this.#layers, camera, density(), this.#chosen);
      const revision = Math.max(
        0,
        ...this.#layers.map(({ replica }) => Number(replica?.revision ?? 0)),
      );
      this.#painted += Number(revision !== this.#paintedRevision);
      this.#paintedRevision = revision;
      if (this.#pointer) this.#hover();
      this.paintings.value++;
    });
  }
}

function density(): number {
  return Math.min(2, devicePixelRatio);
}
