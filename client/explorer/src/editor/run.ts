import { OrreryError, type Result, type Table, type RemoteWorld } from "orrery";
import type { Warning } from "orrery/protocol";
import { expectOnline } from "../state/actions.js";
import { count, counted } from "../text/format.js";
import { statementsOf } from "./tokens.js";

export interface Outcome {
  readonly script: string;
  readonly tables: readonly Table[];
  readonly warnings: readonly Warning[];
  /** Set if it wrote: what came of that. */
  readonly summary?: string;
  /** It is one statement that only reads, and so may be watched. */
  readonly isWatchable: boolean;
  readonly isPlan: boolean;
  readonly seconds: number;
}

function summaryOf({ revision, touched, spawned, cascaded }: Result): string {
  const parts = [
    `${counted(touched, "entity", "entities")} touched`,
    spawned.length > 0 && `${count(spawned.length)} spawned`,
    cascaded > 0 && `${count(cascaded)} more destroyed by cascades`,
  ];
  return `Committed as revision ${count(revision)}: ${parts.filter(Boolean).join(", ")}.`;
}

/** A script is first tried as a query, which holds up no writer. Without `mayWrite`, one that writes fails with READ_ONLY. */
export async function run(
  world: RemoteWorld,
  script: string,
  mayWrite: boolean,
  signal: AbortSignal,
): Promise<Outcome> {
  const began = performance.now();
  const verbs = statementsOf(script).map(({ verb }) => verb);
  const common = () => ({
    script,
    isPlan: verbs.length > 0 && verbs.every((verb) => verb === "EXPLAIN"),
    seconds: (performance.now() - began) / 1000,
  });
  expectOnline();
  try {
    const { tables, warnings } = await world.query(script, {}, { signal });
    return {
      ...common(),
      tables,
      warnings,
      isWatchable:
        verbs.length === 1 && tables.length === 1 && ["SELECT", "CALL"].includes(verbs[0]!),
    };
  } catch (error) {
    if (!(error instanceof OrreryError && error.reason === "READ_ONLY" && mayWrite)) throw error;
  }
  const result = await world.execute(script, {}, { signal });
  const tables = result.statements
    .map(({ table }) => table)
    .filter((table) => table.columns.length > 0);
  return {
    ...common(),
    tables,
    warnings: result.warnings,
    summary: summaryOf(result),
    isWatchable: false,
  };
}
