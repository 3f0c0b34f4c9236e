import { viewAs } from "./packed.js";
import { Column, Table } from "./table.js";
import type { Entity } from "./values.js";

type Words = Uint32Array | Uint8Array | unknown[];

/** Fixed elements as integers, which keeps every bit, and makes no bigints. */
function wordsOf(values: Column["values"]): Words {
  if (Array.isArray(values)) return values;
  const array = values.BYTES_PER_ELEMENT >= 4 ? Uint32Array : Uint8Array;
  return new array(
    values.buffer as ArrayBuffer,
    values.byteOffset,
    values.byteLength / array.BYTES_PER_ELEMENT,
  );
}

/** One column, with room to grow. */
class Cells {
  readonly #like: Column;
  readonly #wordsInRow: number;
  #words: Words;
  #nulls: Uint8Array | undefined;
  #capacity: number;

  constructor(first: Column) {
    const { name, type, values, width } = first;
    this.#like = new Column(name, type, values.slice(0, 0));
    this.#words = wordsOf(values.slice());
    this.#wordsInRow = Array.isArray(values)
      ? width
      : (width * values.BYTES_PER_ELEMENT) / (this.#words as Uint8Array).BYTES_PER_ELEMENT;
    this.#nulls = first.nulls?.slice();
    this.#capacity = first.length;
  }

  resize(rows: number): void {
    if (Array.isArray(this.#words)) this.#words.length = rows * this.#wordsInRow;
    if (rows <= this.#capacity) return;
    this.#capacity = Math.max(rows, 2 * this.#capacity);
    if (!Array.isArray(this.#words))
      this.#words = grown(this.#words, this.#capacity * this.#wordsInRow);
    this.#nulls &&= grown(this.#nulls, this.#capacity);
  }

  /** Row `i` of the column goes to `rows[i]`. */
  write(column: Column, rows: Int32Array): void {
    const [from, to, size] = [wordsOf(column.values), this.#words, this.#wordsInRow];
    for (let i = 0, read = 0; i < rows.length; i++) {
      for (let at = rows[i]! * size, end = at + size; at < end;) to[at++] = from[read++];
    }
    if (column.nulls !== undefined) this.#nulls ??= new Uint8Array(this.#capacity);
    if (this.#nulls === undefined) return;
    for (let i = 0; i < rows.length; i++) this.#nulls[rows[i]!] = column.nulls?.[i] ?? 0;
  }

  move(from: number, to: number): void {
    const size = this.#wordsInRow;
    this.#words.copyWithin(to * size, from * size, (from + 1) * size);
    this.#nulls?.copyWithin(to, from, from + 1);
  }

  view(rows: number): Column {
    const [{ name, type, scalar }, words] = [this.#like, this.#words];
    const values = Array.isArray(words)
      ? (words as string[])
      : viewAs(
          scalar,
          words.buffer as ArrayBuffer,
          rows * this.#wordsInRow * words.BYTES_PER_ELEMENT,
        );
    return new Column(name, type, values, this.#nulls?.subarray(0, rows));
  }
}

function grown<T extends Uint8Array | Uint32Array>(array: T, length: number): T {
  const larger = new (array.constructor as new (length: number) => T)(length);
  larger.set(array);
  return larger;
}

const PAGE_BITS = 12;

/** Finds a row by its entity's index. It is in pages, since a few rows may have high indexes. */
class RowIndex {
  readonly #pages: (Int32Array | undefined)[] = [];

  /** -1 if there is none. */
  get(index: number): number {
    return (this.#pages[index >>> PAGE_BITS]?.[index & ((1 << PAGE_BITS) - 1)] ?? 0) - 1;
  }

  set(index: number, row: number): void {
    (this.#pages[index >>> PAGE_BITS] ??= new Int32Array(1 << PAGE_BITS))[
      index & ((1 << PAGE_BITS) - 1)
    ] = row + 1;
  }
}

function idsOf(table: Table): Column | undefined {
  return table.columns.find(({ name, type }) => name === "id" && type === "entity");
}

/** A result whose rows come, change and go by entity. Removal swaps in the last row. */
export class RowStore {
  table: Table;
  readonly #cells: Cells[];
  readonly #index = new RowIndex();

  constructor(first: Table) {
    this.#cells = first.columns.map((column) => new Cells(column));
    this.table = this.#view(first.length);
    this.#rowsOf(idsOf(first), 0);
  }

  /** -1 if it has none. */
  rowOf(entity: Entity): number {
    const row = this.#index.get(entity.index);
    return row >= 0 && entity.equals(idsOf(this.table)?.get(row)) ? row : -1;
  }

  /** Those that leave go first, since one that enters may have the index of one of them. */
  apply(leave: Column, change: Table, enter: Table): void {
    let length = this.table.length;
    const ids = wordsOf(idsOf(this.table)?.values ?? []) as Uint32Array;
    const gone = wordsOf(leave.values) as Uint32Array;
    for (let at = 0; at < gone.length; at += 2) {
      const row = this.#index.get(gone[at]!);
      length--;
      for (const cells of this.#cells) cells.move(length, row);
      this.#index.set(ids[2 * row]!, row);
      this.#index.set(gone[at]!, -1);
    }
    for (const cells of this.#cells) cells.resize(length + enter.length);
    this.#write(change, this.#rowsOf(idsOf(change)));
    this.#write(enter, this.#rowsOf(idsOf(enter), length));
    this.table = this.#view(length + enter.length);
  }

  /** The rows that these entities have, or get from `firstNew` on. */
  #rowsOf(ids: Column | undefined, firstNew?: number): Int32Array {
    const words = wordsOf(ids?.values ?? []) as Uint32Array;
    const rows = new Int32Array(words.length / 2);
    for (let i = 0; i < rows.length; i++) {
      if (firstNew !== undefined) this.#index.set(words[2 * i]!, firstNew + i);
      rows[i] = this.#index.get(words[2 * i]!);
    }
    return rows;
  }

  #write(table: Table, rows: Int32Array): void {
    if (rows.length > 0) table.columns.forEach((column, i) => this.#cells[i]?.write(column, rows));
  }

  #view(length: number): Table {
    return new Table(
      this.#cells.map((cells) => cells.view(length)),
      length,
    );
  }
}
