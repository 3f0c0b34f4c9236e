import type { MessageInitShape } from "@bufbuild/protobuf";
import { invalid } from "./errors.js";
import type { ValueSchema, Value as WireValue } from "./generated/orrery/v1/data_pb.js";

/** A handle. Two objects may name one entity, so compare with `equals`, and key maps by `bits`. */
export class Entity {
  constructor(
    readonly index: number,
    readonly generation: number,
  ) {}

  /** From its text, such as `12v3`. */
  static parse(text: string): Entity | undefined {
    const match = /^(\d{1,10})v([1-9]\d{0,9})$/.exec(text);
    const [index, generation] = [Number(match?.[1]), Number(match?.[2])];
    return index < 2 ** 32 && generation < 2 ** 32 ? new Entity(index, generation) : undefined;
  }

  /** From an element of a column. Zero is null. */
  static fromBits(bits: bigint): Entity | null {
    return bits === 0n ? null : new Entity(Number(bits & 0xffffffffn), Number(bits >> 32n));
  }

  get bits(): bigint {
    return (BigInt(this.generation) << 32n) | BigInt(this.index);
  }

  equals(other: unknown): boolean {
    return (
      other instanceof Entity && other.index === this.index && other.generation === this.generation
    );
  }

  toString(): string {
    return `${this.index}v${this.generation}`;
  }

  toJSON(): string {
    return this.toString();
  }
}

const MS_IN_DAY = 86_400_000;
// The calendar repeats after 400 years, so any day has a twin that Date can hold.
const DAYS_IN_CYCLE = 146_097;

/** A value of the type `date`: a day, with no time or zone. */
export class CalendarDate {
  /** @param days Since 1970-01-01. */
  constructor(readonly days: number) {}

  /** From its text, such as `2024-03-05`. */
  static parse(text: string): CalendarDate | undefined {
    const match = /^(-?\d{4,7})-(\d\d)-(\d\d)$/.exec(text);
    if (match === null) return undefined;
    const cycles = Math.floor((Number(match[1]) - 2000) / 400);
    const twin = Date.UTC(Number(match[1]) - 400 * cycles, Number(match[2]) - 1, Number(match[3]));
    const day = new CalendarDate(twin / MS_IN_DAY + cycles * DAYS_IN_CYCLE);
    return day.toString() === text ? day : undefined;
  }

  /** Its midnight in UTC. */
  toDate(): Date {
    return new Date(this.days * MS_IN_DAY);
  }

  toString(): string {
    const cycles = Math.floor(this.days / DAYS_IN_CYCLE);
    const twin = new Date((this.days - cycles * DAYS_IN_CYCLE) * MS_IN_DAY);
    const year = twin.getUTCFullYear() + 400 * cycles;
    return `${year < 0 ? "-" : ""}${String(Math.abs(year)).padStart(4, "0")}${twin.toISOString().slice(4, 10)}`;
  }

  toJSON(): string {
    return this.toString();
  }
}

/** `i64` and `u64` are bigints, and all other numbers are numbers. */
export type Value =
  null | boolean | number | bigint | string | Uint8Array | Entity | CalendarDate | Value[];

/** A whole number goes as an integer, as a literal would. A `Uint8Array` is `bytes`. */
export type Argument = Value | readonly Argument[] | ArrayLike<number> | ArrayLike<bigint>;

/** The values of a script's `$name`s, without the dollar sign. */
export type StatementParameters = Readonly<Record<string, Argument>>;

type Encoded = MessageInitShape<typeof ValueSchema>;

/** An encoder would put another character in the place of half a surrogate pair. */
export function wellFormed(text: string, what: string): string {
  if (/\p{Surrogate}/u.test(text))
    throw invalid(`${what} has half of a surrogate pair, and so is not Unicode`);
  return text;
}

export function encodeValue(value: Argument, what: string): Encoded {
  if (value === null) return {};
  if (typeof value === "boolean") return { kind: { case: "boolValue", value } };
  if (typeof value === "string")
    return { kind: { case: "stringValue", value: wellFormed(value, what) } };
  if (typeof value === "number") {
    if (Number.isSafeInteger(value) && !Object.is(value, -0))
      return encodeValue(BigInt(value), what);
    return { kind: { case: "f64Value", value } };
  }
  if (typeof value === "bigint") {
    if (BigInt.asIntN(64, value) === value) return { kind: { case: "intValue", value } };
    if (BigInt.asUintN(64, value) === value) return { kind: { case: "uintValue", value } };
    throw invalid(`${what} is ${value}, which doesn't fit 64 bits`);
  }
  if (value instanceof Uint8Array) return { kind: { case: "bytesValue", value } };
  if (value instanceof Entity) return { kind: { case: "entityValue", value: value.toString() } };
  if (value instanceof CalendarDate)
    return { kind: { case: "dateValue", value: value.toString() } };
  if (!Array.isArray(value) && !ArrayBuffer.isView(value)) {
    throw invalid(
      `${what} must be null, a boolean, number, bigint, string, Uint8Array, Entity, CalendarDate or array, not ${Object.prototype.toString.call(value).slice(8, -1)}`,
    );
  }
  const values = Array.from(value as ArrayLike<Argument>, (element) => encodeValue(element, what));
  return { kind: { case: "arrayValue", value: { values } } };
}

export function encodeParameters(parameters: StatementParameters): Record<string, Encoded> {
  return Object.fromEntries(
    Object.entries(parameters).map(([name, value]) => [name, encodeValue(value, `$${name}`)]),
  );
}

/** For the values inside a schema or a difference. All integers are bigints there. */
export function decodeValue(value: WireValue | undefined): Value {
  if (value === undefined) return null;
  const { kind } = value;
  switch (kind.case) {
    case undefined:
      return null;
    case "entityValue":
      return Entity.parse(kind.value) ?? null;
    case "dateValue":
      return CalendarDate.parse(kind.value) ?? null;
    case "arrayValue":
      return kind.value.values.map(decodeValue);
    default:
      return kind.value;
  }
}
