import { invalid, OrreryError } from "./errors.js";
import { CalendarDate, Entity, type Value } from "./values.js";

/** How a column of each type holds its elements. */
export interface ColumnArrays {
  bool: Uint8Array;
  i8: Int8Array;
  u8: Uint8Array;
  i16: Int16Array;
  u16: Uint16Array;
  i32: Int32Array;
  u32: Uint32Array;
  i64: BigInt64Array;
  u64: BigUint64Array;
  f32: Float32Array;
  f64: Float64Array;
  /** Days since 1970-01-01. */
  date: Int32Array;
  /** See `Entity.fromBits`. */
  entity: BigUint64Array;
  string: string[];
  bytes: Uint8Array[];
}
export type ScalarType = keyof ColumnArrays;
export type Elements = ColumnArrays[ScalarType];
export type Row = Record<string, Value>;

export class Column implements Iterable<Value> {
  /** The type of its elements. */
  readonly scalar: ScalarType;
  /** How many elements a row has: 3 for `f32[3]`, and 1 for `f32`. */
  readonly width: number;

  /**
   * @param type As statements spell it.
   * @param values The elements, row after row.
   * @param nulls 1 for each row that is null. Without it, none is.
   */
  constructor(
    readonly name: string,
    readonly type: string,
    readonly values: Elements,
    readonly nulls?: Uint8Array,
  ) {
    [this.scalar, this.width] = splitType(type);
  }

  get length(): number {
    return this.values.length / this.width;
  }

  get(row: number): Value {
    if (!Number.isInteger(row) || row < 0 || row >= this.length)
      throw invalid(`there is no row ${row} among ${this.length}`);
    if (this.nulls?.[row]) return null;
    if (this.type === this.scalar) return this.#element(row);
    return Array.from({ length: this.width }, (_, i) => this.#element(row * this.width + i));
  }

  *[Symbol.iterator](): Iterator<Value> {
    for (let row = 0; row < this.length; row++) yield this.get(row);
  }

  #element(at: number): Value {
    const element = this.values[at] ?? null;
    if (this.scalar === "bool") return element !== 0;
    if (this.scalar === "date") return new CalendarDate(element as number);
    return this.scalar === "entity" ? Entity.fromBits(element as bigint) : element;
  }
}

export function splitType(type: string): [ScalarType, number] {
  const [scalar, width = "1"] = type.split("[");
  return [scalar as ScalarType, parseInt(width)];
}

/** Columns of equal length. */
export class Table implements Iterable<Row> {
  constructor(
    readonly columns: readonly Column[],
    readonly length: number,
  ) {}

  column(name: string): Column {
    const found = this.columns.find((column) => column.name === name);
    if (found !== undefined) return found;
    const names = this.columns.map((column) => column.name).join(", ");
    throw new OrreryError(
      "UNKNOWN_FIELD",
      `there is no column ${name}; the result has ${names || "none"}`,
    );
  }

  /** A column's elements, which must be of that type. Nothing is copied. */
  values<T extends ScalarType>(name: string, type: T): ColumnArrays[T] {
    const column = this.column(name);
    if (column.scalar !== type)
      throw new OrreryError("SCHEMA_MISMATCH", `${name} is ${column.type}, not ${type}`);
    return column.values as ColumnArrays[T];
  }

  row(index: number): Row {
    return Object.fromEntries(this.columns.map((column) => [column.name, column.get(index)]));
  }

  rows(): Row[] {
    return [...this];
  }

  /** The one value of a result with one row and one column. */
  item(): Value {
    const [only, ...others] = this.columns;
    if (only !== undefined && others.length === 0 && this.length === 1) return only.get(0);
    throw invalid(
      `item() needs one row and one column, not ${this.length} and ${this.columns.length}`,
    );
  }

  /** One that shares no memory with this, as a replica's table does with its next. */
  copy(): Table {
    const columns = this.columns.map(
      (from) => new Column(from.name, from.type, from.values.slice(), from.nulls?.slice()),
    );
    return new Table(columns, this.length);
  }

  *[Symbol.iterator](): Iterator<Row> {
    for (let index = 0; index < this.length; index++) yield this.row(index);
  }
}
