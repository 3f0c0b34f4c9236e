import type { Table as WireTable } from "./generated/orrery/v1/data_pb.js";
import type { GetResponse, QueryResponse } from "./generated/orrery/v1/reads_pb.js";
import type { WriteResponse } from "./generated/orrery/v1/writes_pb.js";
import { decodeHandles, decodeTable } from "./packed.js";
import type { Warning } from "./protocol.js";
import type { Column, Row, Table } from "./table.js";
import type { Entity } from "./values.js";

export interface StatementResult {
  /** The rows of a `SELECT`. Otherwise it has no columns. */
  readonly table: Table;
  /** How many entities it spawned, changed or destroyed. */
  readonly touched: number;
  /** How many others a cascade took along. */
  readonly cascaded: number;
  readonly spawned: Column;
  readonly warnings: readonly Warning[];
}

/** What a script did, in sum. Its table is that of the last `SELECT`. */
export interface Result extends StatementResult {
  /** That it made, or else read. */
  readonly revision: bigint;
  readonly statements: readonly StatementResult[];
}

export interface EntityData {
  readonly entity: Entity;
  readonly name: string | null;
  /** Their fields, by their names. An isotope's is such as `Cargo[3]`. */
  readonly components: ReadonlyMap<string, Row>;
}

interface Part {
  statement: number;
  table?: WireTable;
  warnings: Warning[];
  touched?: bigint;
  cascaded?: bigint;
  spawned?: { packed: Uint8Array };
}

function summed(parts: readonly Part[], table: Table): StatementResult {
  return {
    table,
    touched: parts.reduce((sum, part) => sum + Number(part.touched ?? 0), 0),
    cascaded: parts.reduce((sum, part) => sum + Number(part.cascaded ?? 0), 0),
    spawned: decodeHandles(
      "id",
      parts.flatMap((part) => part.spawned?.packed ?? []),
    ),
    warnings: parts.flatMap((part) => part.warnings),
  };
}

export function tablesOf(statements: readonly StatementResult[]): Table[] {
  return statements.map(({ table }) => table).filter((table) => table.columns.length > 0);
}

function joinParts(revision: bigint | undefined, parts: readonly Part[]): Result {
  const byStatement: (Part[] | undefined)[] = [];
  for (const part of parts) (byStatement[part.statement] ??= []).push(part);
  const statements = Array.from(byStatement, (own = []) =>
    summed(own, decodeTable(own.flatMap((part) => part.table ?? []))),
  );
  return {
    ...summed(parts, tablesOf(statements).at(-1) ?? decodeTable([])),
    revision: revision ?? 0n,
    statements,
  };
}

export function decodeWrite(responses: readonly WriteResponse[]): Result {
  return joinParts(
    responses[0]?.header?.revision,
    responses.flatMap((response) => response.statements),
  );
}

export function decodeQuery(responses: readonly QueryResponse[]): Result {
  return joinParts(responses[0]?.header?.revision, responses);
}

export function decodeEntity({ entity, name, components }: GetResponse): EntityData {
  return {
    entity: decodeHandles("id", entity ? [entity.packed] : []).get(0) as Entity,
    name: name === "" ? null : name,
    components: new Map(
      components.map(({ name, table }) => [name, decodeTable(table ? [table] : []).row(0)]),
    ),
  };
}
