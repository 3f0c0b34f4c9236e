// Writes marks straight into pixels. A canvas takes about a microsecond for each shape that it is
// asked for, and this a small part of that, with or without a graphics card.

import type { Camera } from "./camera.js";
import type { Marks } from "./marks.js";
import { blend } from "./palette.js";

/** A disc, as how much of each pixel of a square it covers, from 0 to 256. */
interface Stamp {
  readonly side: number;
  readonly cover: Uint16Array;
}

const stamps: (Stamp | undefined)[] = [];

function stampFor(radius: number): Stamp {
  const quarters = Math.max(2, Math.round(4 * radius));
  return (stamps[quarters] ??= disc(quarters / 4));
}

function disc(radius: number): Stamp {
  const side = Math.ceil(2 * radius);
  const cover = Uint16Array.from({ length: side * side }, (_, at) => {
    const distance = Math.hypot(
      (at % side) + 0.5 - side / 2,
      Math.floor(at / side) + 0.5 - side / 2,
    );
    return 256 * Math.min(1, Math.max(0, radius + 0.5 - distance));
  });
  return { side, cover };
}

export class Raster {
  readonly image: ImageData;
  readonly #pixels: Int32Array;

  constructor(
    readonly width: number,
    readonly height: number,
  ) {
    this.image = new ImageData(width, height);
    this.#pixels = new Int32Array(this.image.data.buffer);
  }

  fill(color: number): void {
    this.#pixels.fill(color);
  }

  /** The fewer are in sight, the larger they are, up to `largest`. Large ones get a rim. */
  drawPoints(
    { x, y, colors, sizes }: Marks,
    camera: Camera,
    palette: Int32Array,
    rim: number,
    largest: number,
  ): void {
    const { width, height } = this;
    let inSight = 0;
    for (let i = 0; i < x.length; i++) {
      const column = camera.pixelX(x[i]!);
      const row = camera.pixelY(y[i]!);
      if (column >= 0 && column < width && row >= 0 && row < height) inSight++;
    }
    const usual = Math.min(largest, 0.22 * Math.sqrt((width * height) / inSight));
    const margin = 3 * usual + 1;
    for (let i = 0; i < x.length; i++) {
      const column = camera.pixelX(x[i]!);
      const row = camera.pixelY(y[i]!);
      if (!(column > -margin && column < width + margin && row > -margin && row < height + margin))
        continue;
      // The area follows the value.
      const radius = sizes ? usual * Math.sqrt(0.2 + 5 * (sizes[i]! || 0)) : usual;
      if (usual >= 2.5) this.#stamp(stampFor(radius + 1), column, row, rim);
      this.#stamp(stampFor(radius), column, row, palette[colors[i]!]!);
    }
  }

  drawCells({ x, y, colors, cell = 1 }: Marks, camera: Camera, palette: Int32Array): void {
    const { width, height } = this;
    const [halfWidth, halfHeight] = [(cell * camera.scaleX) / 2, (cell * camera.scaleY) / 2];
    const gap = Math.min(halfWidth, halfHeight) >= 5 ? 1 : 0;
    // Cells that lie on each other could otherwise take any time.
    let pixelsLeft = 8 * width * height + x.length;
    for (let i = 0; i < x.length && pixelsLeft > 0; i++) {
      const column = camera.pixelX(x[i]!);
      const row = camera.pixelY(y[i]!);
      const left = Math.round(column - halfWidth);
      const top = Math.round(row - halfHeight);
      const from = Math.max(0, left);
      const to = Math.min(width, Math.max(left + 1, Math.round(column + halfWidth) - gap));
      const bottom = Math.min(height, Math.max(top + 1, Math.round(row + halfHeight) - gap));
      for (
        let line = Math.max(0, top);
        line < bottom && from < to;
        line++, pixelsLeft -= to - from
      ) {
        for (let at = line * width + from, end = at + to - from; at < end; at++)
          this.#pixels[at] = palette[colors[i]!]!;
      }
    }
  }

  #stamp({ side, cover }: Stamp, column: number, row: number, color: number): void {
    const pixels = this.#pixels;
    const left = Math.round(column - side / 2);
    const top = Math.round(row - side / 2);
    for (let down = Math.max(0, -top); down < Math.min(side, this.height - top); down++) {
      for (let across = Math.max(0, -left); across < Math.min(side, this.width - left); across++) {
        const at = (top + down) * this.width + left + across;
        const alpha = cover[down * side + across]!;
        pixels[at] = alpha === 256 ? color : blend(pixels[at]!, color, alpha);
      }
    }
  }
}
