// From the protocol's packed columns to typed arrays. Both are little-endian.

import { OrreryError } from "./errors.js";
import type { Column as WireColumn, Table as WireTable } from "./generated/orrery/v1/data_pb.js";
import { Column, splitType, Table, type Elements, type ScalarType } from "./table.js";

const ARRAYS = {
  bool: Uint8Array,
  i8: Int8Array,
  u8: Uint8Array,
  i16: Int16Array,
  u16: Uint16Array,
  i32: Int32Array,
  u32: Uint32Array,
  i64: BigInt64Array,
  u64: BigUint64Array,
  f32: Float32Array,
  f64: Float64Array,
  date: Int32Array,
  entity: BigUint64Array,
};
const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

/** The first `bytes` of the buffer, as elements of a type that has a fixed size. */
export function viewAs(scalar: ScalarType, buffer: ArrayBuffer, bytes: number): Elements {
  if (!(scalar in ARRAYS))
    throw new OrreryError(
      "UNSUPPORTED_FORMAT",
      `this client doesn't know the type ${scalar}; use a newer one`,
    );
  const array = ARRAYS[scalar as keyof typeof ARRAYS];
  return new array(buffer, 0, bytes / array.BYTES_PER_ELEMENT);
}

export function joined(parts: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(parts.reduce((bytes, part) => bytes + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

export function decodeHandles(name: string, parts: readonly Uint8Array[]): Column {
  return new Column(name, "entity", new BigUint64Array(joined(parts).buffer));
}

function cutAtEnds<T>(part: WireColumn, cut: (from: number, to: number) => T, out: T[]): void {
  const ends = new DataView(part.ends.buffer, part.ends.byteOffset, part.ends.length);
  for (let at = 0, from = 0; at < ends.byteLength; at += 8) {
    const to = ends.getUint32(at, true); // No message has 4 GiB.
    out.push(cut(from, to));
    from = to;
  }
}

function decodeElements(scalar: ScalarType, parts: readonly WireColumn[]): Elements {
  if (scalar === "bytes") {
    const values: Uint8Array[] = [];
    for (const part of parts) cutAtEnds(part, (from, to) => part.data.slice(from, to), values);
    return values;
  }
  if (scalar === "string") {
    const values: string[] = [];
    for (const part of parts) {
      // Where each byte is a character, one call of the decoder does for all.
      const text = utf8.decode(part.data);
      const cut = (from: number, to: number): string =>
        text.length === part.data.length
          ? text.slice(from, to)
          : utf8.decode(part.data.subarray(from, to));
      cutAtEnds(part, cut, values);
    }
    return values;
  }
  const bytes = joined(parts.map((part) => part.data));
  return viewAs(scalar, bytes.buffer, bytes.length);
}

/** From its parts, in order. */
export function decodeTable(parts: readonly WireTable[]): Table {
  const columns = (parts[0]?.columns ?? []).map(({ name, type }, index) => {
    const pieces = parts.flatMap((part) => part.columns[index] ?? []);
    const nulls = pieces.some((piece) => piece.nulls.length > 0)
      ? joined(
          pieces.map(({ nulls }, i) =>
            nulls.length > 0 ? nulls : new Uint8Array(Number(parts[i]?.rowCount)),
          ),
        )
      : undefined;
    return new Column(name, type, decodeElements(splitType(type)[0], pieces), nulls);
  });
  return new Table(
    columns,
    parts.reduce((rows, part) => rows + Number(part.rowCount), 0),
  );
}
