import type { StatementParameters, Table, RemoteWorld } from "orrery";
import type { WorldSchema, WorldStats } from "orrery/protocol";
import { createContext } from "preact";
import { useCallback, useContext, useEffect, useRef, useState } from "preact/hooks";
import { useLive, type Loaded, type Producer } from "./live.js";
import type { Store } from "./store.js";

export interface OpenWorld {
  readonly world: RemoteWorld;
  readonly schema: WorldSchema;
  readonly stats: Store<WorldStats>;
  readonly may: { readonly write: boolean; readonly tick: boolean; readonly cancel: boolean };
}

export const WorldContext = createContext<OpenWorld | undefined>(undefined);

export function useWorld(): OpenWorld {
  return useContext(WorldContext)!;
}

/** A number that grows when the schema changes after a failure, since that may have mended it. */
export function useAttempt(hasFailed: { current: boolean }): number {
  const { schema } = useWorld();
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    if (hasFailed.current) setAttempt((count) => count + 1);
  }, [schema, hasFailed]);
  return attempt;
}

/** A query's live result. Until a new query has one, `previous` is that of the one before. */
export function useRows(
  select: string,
  parameters: StatementParameters = {},
  maxRate = 4,
): Loaded<Table> & { previous?: Table } {
  const { world } = useWorld();
  const hasFailed = useRef(false);
  const attempt = useAttempt(hasFailed);
  const produce = useCallback<Producer<Table>>(
    async (signal, publish) => {
      const replica = await world.replicate(select, parameters, { maxRate, signal });
      publish(replica.table);
      await new Promise((_, fail) => replica.subscribe(() => publish(replica.table), fail));
    },
    // eslint-disable-next-line react-hooks/exhaustive-deps -- Parameters count by their contents.
    [world, select, JSON.stringify(parameters), maxRate, attempt],
  );
  const loaded = useLive(produce);
  const previous = useRef<Table>();
  hasFailed.current = loaded.error !== undefined;
  previous.current = loaded.value ?? (loaded.error ? undefined : previous.current);
  return { ...loaded, previous: previous.current };
}
