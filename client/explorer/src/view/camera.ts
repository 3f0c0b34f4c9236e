/** A part of the world's plane. y goes up. */
export interface Box {
  readonly x0: number;
  readonly x1: number;
  readonly y0: number;
  readonly y1: number;
}

export function isUsable({ x0, x1, y0, y1 }: Box): boolean {
  const spans = (low: number, high: number): boolean =>
    Number.isFinite(high - low) &&
    high - low > 1e-11 * Math.max(Math.abs(low), Math.abs(high), 1e-200);
  return spans(x0, x1) && spans(y0, y1);
}

export function boxFrom(text: string | undefined): Box | undefined {
  const [x0 = NaN, x1 = NaN, y0 = NaN, y1 = NaN] = (text ?? "").split("_").map(Number);
  return isUsable({ x0, x1, y0, y1 }) ? { x0, x1, y0, y1 } : undefined;
}

/** With the digits that a pixel needs. */
export function boxToText({ x0, x1, y0, y1 }: Box): string {
  const digits = (low: number, high: number): number =>
    Math.min(
      17,
      5 +
        Math.max(0, Math.ceil(Math.log10(Math.max(Math.abs(low), Math.abs(high)) / (high - low)))),
    );
  return [
    [x0, x1],
    [y0, y1],
  ]
    .flatMap(([low = 0, high = 0]) =>
      [low, high].map((edge) => Number(edge.toPrecision(digits(low, high)))),
    )
    .join("_");
}

export function union(a: Box | undefined, b: Box | undefined): Box | undefined {
  if (!a || !b) return a ?? b;
  return {
    x0: Math.min(a.x0, b.x0),
    x1: Math.max(a.x1, b.x1),
    y0: Math.min(a.y0, b.y0),
    y1: Math.max(a.y1, b.y1),
  };
}

/** A box around the data. It stays as it was while that fits it, so that the picture doesn't tremble. */
export function fitted(data: Box, before: Box | undefined): Box {
  const axis = (
    low: number,
    high: number,
    kept: [number, number] | undefined,
  ): [number, number] => {
    const span = high - low || Math.max(1, Math.abs(low) * 1e-3);
    if (kept && kept[0] <= low && high <= kept[1] && span > (kept[1] - kept[0]) / 3) return kept;
    const margin = span * (high === low ? 0.5 : kept ? 0.12 : 0.07);
    return [low - margin, high + margin];
  };
  const [x0, x1] = axis(data.x0, data.x1, before && [before.x0, before.x1]);
  const [y0, y1] = axis(data.y0, data.y1, before && [before.y0, before.y1]);
  return isUsable({ x0, x1, y0, y1 })
    ? { x0, x1, y0, y1 }
    : (before ?? { x0: -1, x1: 1, y0: -1, y1: 1 });
}

/** Maps a box onto a canvas, in the canvas's own pixels. */
export class Camera {
  readonly scaleX: number;
  readonly scaleY: number;
  /** The world's coordinates of the canvas's corner. */
  readonly left: number;
  readonly top: number;

  constructor(
    readonly box: Box,
    readonly width: number,
    readonly height: number,
    keepsShape: boolean,
  ) {
    const scales = [width / (box.x1 - box.x0), height / (box.y1 - box.y0)] as const;
    [this.scaleX, this.scaleY] = keepsShape ? [Math.min(...scales), Math.min(...scales)] : scales;
    this.left = (box.x0 + box.x1) / 2 - width / 2 / this.scaleX;
    this.top = (box.y0 + box.y1) / 2 + height / 2 / this.scaleY;
  }

  pixelX(x: number): number {
    return (x - this.left) * this.scaleX;
  }

  pixelY(y: number): number {
    return (this.top - y) * this.scaleY;
  }

  /** The box after the picture is dragged by so many pixels, and then magnified around a pixel. */
  moved(dx: number, dy: number, zoom = 1, atX = this.width / 2, atY = this.height / 2): Box {
    const [x, y] = [this.left + atX / this.scaleX, this.top - atY / this.scaleY];
    const alongX = (edge: number): number => x + (edge - x) / zoom - dx / this.scaleX / zoom;
    const alongY = (edge: number): number => y + (edge - y) / zoom + dy / this.scaleY / zoom;
    const box = {
      x0: alongX(this.box.x0),
      x1: alongX(this.box.x1),
      y0: alongY(this.box.y0),
      y1: alongY(this.box.y1),
    };
    return isUsable(box) ? box : this.box;
  }
}
