import { SERIES_COLORS, seriesColor, themeColor } from "../state/theme.js";
import { FIRST_SERIES, MISSING, SHADES } from "./scales.js";

/** The style sheet's `#rrggbb`, as ImageData holds it. */
export function pixelOf(color: string): number {
  const rgb = parseInt(
    color.length === 4 ? color.slice(1).replace(/./g, "$&$&") : color.slice(1),
    16,
  );
  return 0xff000000 | ((rgb & 0xff) << 16) | (rgb & 0xff00) | (rgb >> 16);
}

/** `alpha` is from 0 to 256. */
export function blend(under: number, over: number, alpha: number): number {
  const mix = (mask: number): number =>
    (((over & mask) * alpha + (under & mask) * (256 - alpha)) >>> 8) & mask;
  return 0xff000000 | mix(0xff00ff) | mix(0xff00);
}

/** A grid has calmer colours than points, so that points show on it. */
export function rampOf(shape: "points" | "cells"): string[] {
  return themeColor(`ramp-${shape}`).split(/\s*,\s*/);
}

export function paletteOf(shape: "points" | "cells"): Int32Array {
  const palette = new Int32Array(MISSING + 1);
  const stops = rampOf(shape).map(pixelOf);
  for (let shade = 0; shade < SHADES; shade++) {
    const at = (shade / SHADES) * (stops.length - 1);
    palette[shade] = blend(
      stops[Math.floor(at)]!,
      stops[Math.floor(at) + 1]!,
      Math.round((at % 1) * 256),
    );
  }
  for (let i = 0; i < SERIES_COLORS; i++) palette[FIRST_SERIES + i] = pixelOf(seriesColor(i));
  palette[MISSING] = pixelOf(themeColor("missing"));
  return palette;
}
