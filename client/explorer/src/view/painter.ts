import { CalendarDate, type Entity, type Value } from "orrery";
import { themeColor } from "../state/theme.js";
import { niceAbove } from "../text/format.js";
import type { Camera } from "./camera.js";
import { paletteOf, pixelOf } from "./palette.js";
import { Raster } from "./raster.js";
import type { LiveLayer } from "./scene.js";

function coordinate(value: Value | undefined): number {
  return value instanceof CalendarDate ? value.days : Number(value ?? NaN);
}

/** Draws layers, axes and the chosen entity, in the theme that it was made under. */
export class Painter {
  readonly #context: CanvasRenderingContext2D;
  readonly #palettes = { points: paletteOf("points"), cells: paletteOf("cells") };
  readonly #colors = {
    canvas: themeColor("canvas"),
    text: themeColor("text"),
    muted: themeColor("muted"),
  };
  #raster = new Raster(1, 1);

  constructor(canvas: HTMLCanvasElement) {
    this.#context = canvas.getContext("2d", { alpha: false })!;
  }

  /** @param density The canvas's pixels in one of the page. */
  paint(
    layers: readonly LiveLayer[],
    camera: Camera,
    density: number,
    chosen: Entity | undefined,
  ): void {
    const { width, height } = camera;
    if (this.#raster.width !== width || this.#raster.height !== height)
      this.#raster = new Raster(width, height);
    const background = pixelOf(this.#colors.canvas);
    this.#raster.fill(background);
    let largest = 5 * density;
    for (const { marks } of layers) {
      if (marks?.cell !== undefined) {
        this.#raster.drawCells(marks, camera, this.#palettes.cells);
        largest = Math.min(
          12 * density,
          Math.max(1.5 * density, 0.34 * marks.cell * camera.scaleX),
        );
      } else if (marks) {
        this.#raster.drawPoints(marks, camera, this.#palettes.points, background, largest);
      }
    }
    this.#context.putImageData(this.#raster.image, 0, 0);
    const first = layers.find(({ marks }) => marks?.bounds)?.replica?.table;
    if (first)
      this.#drawAxes(
        camera,
        density,
        first.column("x").type === "date",
        first.column("y").type === "date",
      );
    for (const { marks, replica } of layers) {
      const row = marks && chosen && replica?.get(chosen);
      if (row)
        this.#drawRing(camera.pixelX(coordinate(row.x)), camera.pixelY(coordinate(row.y)), density);
    }
  }

  #drawAxes(camera: Camera, density: number, xIsDate: boolean, yIsDate: boolean): void {
    const [context, { width, height }] = [this.#context, camera];
    const ticks = (
      low: number,
      scale: number,
      pixels: number,
      isDate: boolean,
    ): [number, string][] => {
      const step = Math.max(isDate ? 1 : 0, niceAbove((80 * density) / scale));
      const values = Array.from({ length: Math.ceil(pixels / scale / step) }, (_, i) =>
        Number(((Math.ceil(low / step) + i) * step).toPrecision(14)),
      );
      return values.map((value) => [
        value,
        isDate ? new CalendarDate(value).toString() : String(value),
      ]);
    };
    const label = (text: string, x: number, y: number): void => {
      context.strokeText(text, x, y);
      context.fillText(text, x, y);
    };
    Object.assign(context, {
      font: `${11 * density}px system-ui, sans-serif`,
      lineJoin: "round",
      lineWidth: 3 * density,
      textBaseline: "middle",
    });
    Object.assign(context, {
      fillStyle: this.#colors.muted,
      strokeStyle: this.#colors.canvas,
      textAlign: "center",
    });
    for (const [value, text] of ticks(camera.left, camera.scaleX, width, xIsDate)) {
      const x = Math.round(camera.pixelX(value));
      if (x < 30 * density || x > width - 20 * density) continue;
      context.fillRect(x, height - 4 * density, density, 4 * density);
      label(text, x, height - 12 * density);
    }
    context.textAlign = "left";
    for (const [value, text] of ticks(
      camera.top - height / camera.scaleY,
      camera.scaleY,
      height,
      yIsDate,
    )) {
      const y = Math.round(camera.pixelY(value));
      if (y < 10 * density || y > height - 26 * density) continue;
      context.fillRect(0, y, 4 * density, density);
      label(text, 7 * density, y);
    }
  }

  #drawRing(x: number, y: number, density: number): void {
    const context = this.#context;
    context.beginPath();
    context.arc(x, y, 11 * density, 0, 2 * Math.PI);
    for (const [strokeStyle, width] of [
      [this.#colors.canvas, 5],
      [this.#colors.text, 2],
    ] as const)
      Object.assign(context, { strokeStyle, lineWidth: width * density }).stroke();
  }
}
