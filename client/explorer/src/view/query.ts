import type { RemoteWorld } from "orrery";

type Items = readonly [name: string, expression: string][];

/** Below so many rows, their bytes don't matter. */
const MANY_ROWS = 20_000;

function selectOf(items: Items, filter: string): string {
  return `SELECT id, ${items.map(([name, expression]) => `${expression} AS ${name}`).join(", ")} ${filter}`;
}

/** The names of the wide columns that an f32 draws as well: those whose values differ in their first digits. */
async function narrowable(
  world: RemoteWorld,
  items: Items,
  filter: string,
  signal: AbortSignal,
): Promise<string[]> {
  const ends = items.map(([, expression]) => `min(${expression}), max(${expression})`);
  const { columns } = await world.query(
    `SELECT count(*), ${ends.join(", ")} ${filter}`,
    {},
    { signal },
  );
  if (columns.length !== 1 + 2 * items.length || Number(columns[0]?.get(0)) < MANY_ROWS) return [];
  return items.flatMap(([name], i) => {
    const [low = NaN, high = NaN] = columns
      .slice(1 + 2 * i)
      .map((end) => (end.type === "f64" ? (end.get(0) as number) : NaN));
    const size = Math.max(Math.abs(low), Math.abs(high));
    return size < 1e20 && high - low > Math.max(1e-20, size / 20) ? name : [];
  });
}

/** A layer's query. Most of a large picture's cost is in moving its bytes, so it asks for no more than show. */
export async function selectFor(
  world: RemoteWorld,
  items: Items,
  filter: string,
  signal: AbortSignal,
): Promise<string> {
  // If this fails, the watch says why.
  const narrow = await narrowable(world, items, filter, signal).catch((): string[] => []);
  return selectOf(
    items.map(([name, expression]) => [
      name,
      narrow.includes(name) ? `(${expression})::f32` : expression,
    ]),
    filter,
  );
}
