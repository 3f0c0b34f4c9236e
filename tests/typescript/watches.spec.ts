import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "@playwright/test";
import { Entity, type Table } from "orrery";
import { failure, next, seeded, test } from "../support/orreryd.js";
import { Relay } from "../support/relay.js";

function sorted(table: Table): string[] {
  return table
    .rows()
    .map((row) =>
      JSON.stringify(row, (_, value: unknown) =>
        typeof value === "bigint" ? String(value) : value,
      ),
    )
    .sort();
}

test("a watch gives the result, and then what enters, changes and leaves", async ({ world }) => {
  await world.execute("CREATE COMPONENT P (x i32); SPAWN 2 OF P {x: index}");
  const watch = await world.watch("SELECT P WHERE P.x < $most", { most: 10 });
  const first = await next(watch);
  expect([
    first.reset,
    first.tick,
    first.enter.length,
    first.change.values("P.x", "i32").length,
  ]).toEqual([true, 0n, 2, 0]);
  await world.execute("UPDATE P.x += 9; SPAWN P {x: 3}");
  const { enter, change, leave, revision } = await next(watch);
  expect([revision, enter.rows(), change.rows(), [...leave]]).toEqual([
    2n,
    [{ id: new Entity(2, 1), "P.x": 3 }],
    [{ id: new Entity(0, 1), "P.x": 9 }],
    [new Entity(1, 1)],
  ]);
  await world.execute("DROP COMPONENT P");
  expect(await failure(watch.next())).toMatch(/^UNKNOWN_COMPONENT/);
});

test("a new watch can go on where another stopped", async ({ world }) => {
  await world.execute("REPEAT 5 { SPAWN }");
  const resume = await next(await world.watch("SELECT id"));
  await world.execute("SPAWN");
  expect(await next(await world.watch("SELECT id", {}, { resume }))).toMatchObject({
    reset: false,
    enter: { length: 1 },
  });
});

test("leaving the loop, a signal and closing the client each end a watch", async ({
  server,
  world,
}) => {
  const watchers = async () => (await world.stats()).watches?.watchers;
  for await (const update of await world.watch("SELECT 1")) if (update.reset) break;
  const [stop, other] = [new AbortController(), await server.connect()];
  const watches = [
    await world.watch("SELECT 2", {}, { signal: stop.signal }),
    await (await other.open()).watch("SELECT 3"),
  ];
  await Promise.all(watches.map(next));
  await expect.poll(watchers).toBe(2n);
  const ends = Promise.all(watches.map((watch) => watch.next()));
  stop.abort();
  other.close();
  expect(await ends).toMatchObject([{ done: true }, { done: true }]);
  await expect.poll(watchers).toBe(0n);
  expect(await failure(other.worlds())).toBe("CANCELLED: the client was closed");
});

test("a watch that is not read gets few updates, and holds up no call", async ({ world }) => {
  await world.execute("CREATE RESOURCE R (n i32); CREATE SYSTEM s { UPDATE R.n += 1 }");
  const watch = await world.watch("SELECT R.n");
  for (let i = 0; i < 200; i++) await world.tick().then(() => sleep(2));
  let updates = 1;
  while ((await next(watch)).enter.item() !== 200) updates++;
  expect(updates).toBeLessThan(25);
});

test("a watch tells of the tick, and of one that failed", async ({ world }) => {
  await world.execute(
    "CREATE RESOURCE R (ok bool = true); CREATE SYSTEM s { REQUIRE R.ok ELSE 'broken' }",
  );
  const replica = await world.replicate("SELECT 1", {}, { progress: true });
  await world.tick();
  await expect.poll(() => replica.tick).toBe(1n);
  await world.execute("UPDATE R.ok = false");
  await failure(world.tick());
  await expect.poll(() => replica.failure?.system).toBe("s");
  await world.execute("UPDATE R.ok = true");
  await world.tick();
  await expect.poll(() => [replica.failure, replica.tick]).toEqual([undefined, 2n]);
});

test("a replica equals its query through random writes, cut connections and kills", async ({
  server,
  world,
}) => {
  const relay = await Relay.to(server.port);
  await world.execute(`CREATE COMPONENT P (x i16, big u64, s string, pair f32[2], on bool); CREATE COMPONENT Q (b bytes);
    SPAWN 20000 OF P {x: index % 100}`);
  const select = "SELECT id, P, Q?.b, name WHERE P.x % 3 != 0";
  const replica = await (
    await (await server.connect({}, relay.url)).open()
  ).replicate(select, {}, { progress: true });
  const writes = [
    "SPAWN $n OF P {x: index, big: 18446744073709551615 - index, s: 's' || index}",
    "DESTROY WITH P WHERE random() < 0.2",
    "UPDATE P.x += 1, P.on = NOT P.on WHERE random() < 0.3",
    "UPDATE P.s = 'é' || $n, P.pair = [$n, random()] WHERE random() < 0.1",
    "ADD Q {b: x'00ff'} WITH P WHERE random() < 0.1",
    "REMOVE Q WHERE random() < 0.5",
  ];
  const draw = seeded(1);
  for (let round = 0; round < 40; round++) {
    if (round % 7 === 3) relay.cut();
    if (round === 20) await server.stop("SIGKILL").then(() => server.start());
    if (round === 30) await world.execute("ALTER COMPONENT P ADD more i8");
    for (let i = 0; i <= draw(3); i++)
      await world.execute(writes[draw(writes.length)]!, { n: draw(3000) });
    const expected = await world.query(select);
    await expect.poll(() => replica.revision, { intervals: [10] }).toBe(expected.revision);
    expect(sorted(replica.table).join("\n") === sorted(expected).join("\n"), `round ${round}`).toBe(
      true,
    );
    const row = expected.row(draw(expected.length));
    const entity = row.id as Entity;
    expect([
      replica.get(entity),
      replica.get(new Entity(entity.index, entity.generation + 1)),
    ]).toEqual([row, undefined]);
  }
  relay.close();
});

test("a replica whose watch has failed says so, and gives no old rows", async ({ world }) => {
  await world.execute("CREATE COMPONENT P (x i32); CREATE EVENT E");
  expect(await failure(world.replicate("SELECT E"))).toContain("events can't be replicated");
  expect(await failure(world.events("SELECT P"))).toContain("this query gives no events");
  const replica = await world.replicate("SELECT P");
  const failed = new Promise((_, fail) => replica.subscribe(() => undefined, fail));
  expect(await failure(Promise.all([failed, world.execute("DROP COMPONENT P")]))).toMatch(
    /^UNKNOWN_COMPONENT/,
  );
  expect(() => replica.table).toThrow("no component named P");
});

test("events come once and in order across a kill, and a gap is told", async ({
  server,
  world,
}) => {
  await world.execute("CREATE EVENT E (n i32) KEEP 100");
  const relay = await Relay.to(server.port);
  const events = await (await (await server.connect({}, relay.url)).open()).events("SELECT E");
  for (let n = 0; n < 60; n++) {
    if (n === 30) await server.stop("SIGKILL").then(() => server.start());
    await world.execute("EMIT E {n: $n}", { n });
  }
  for (let n = 0; n < 60; n++)
    expect(await next(events)).toEqual({
      gap: false,
      revision: BigInt(n + 2),
      epoch: world.epoch,
      fields: { "E.n": n },
    });

  relay.loseReplies();
  for (let n = 0; n < 5; n++) await world.execute("REPEAT 100 { EMIT E }");
  relay.cut();
  expect(await next(events)).toEqual({ gap: true });
  relay.close();
});

test("the list, a schema and an entity are followed, and sent only when they differ", async ({
  client,
  world,
}) => {
  await world.execute("CREATE COMPONENT P (x i32); SPAWN P NAMED 'a'");
  const [worlds, schemas, states] = await Promise.all([
    client.followCluster(),
    world.followSchema(),
    world.followEntity("a"),
  ]);
  await Promise.all([next(worlds), next(schemas), next(states)]);
  await client.create("other");
  expect((await next(worlds)).worlds).toHaveLength(2);

  await world.tick().then(() => sleep(600));
  await world.execute("CREATE COMPONENT Tag; ADD Tag");
  expect((await next(schemas)).components.map(({ schema }) => schema?.name)).toContain("Tag");
  expect([...(await next(states)).components.keys()]).toEqual(["P", "Tag"]);
  await world.execute("DESTROY ALL");
  expect(await failure(states.next())).toMatch(/^ENTITY_NOT_FOUND/);
});
