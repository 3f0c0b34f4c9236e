import { expect } from "@playwright/test";
import { connect, CalendarDate, Entity, quoteName, type Value } from "orrery";
import { DifferenceKind, Role } from "orrery/protocol";
import { failure, next, test } from "../support/orreryd.js";

const EDGES: [type: string, values: Value[]][] = [
  ["bool", [false, true]],
  ["i8", [-128, 127]],
  ["u8", [0, 255]],
  ["i16", [-32768, 32767]],
  ["u16", [0, 65535]],
  ["i32", [-(2 ** 31), 2 ** 31 - 1]],
  ["u32", [0, 2 ** 32 - 1]],
  ["i64", [-(2n ** 63n), 2n ** 53n + 1n, 2n ** 63n - 1n]],
  ["u64", [0n, 2n ** 64n - 1n]],
  ["f32", [Math.fround(0.1), -0, NaN, -Infinity]],
  ["f64", [0.1, -0, NaN, Infinity, 5e-324, 1e300, 2 ** 60]],
  ["string", ["", "plain", "\ufeffañb \u{1f600}", "a\0b\n'"]],
  ["bytes", [new Uint8Array(), new Uint8Array([0, 255, 7])]],
  [
    "date",
    [
      new CalendarDate(0),
      new CalendarDate(-1),
      new CalendarDate(19787),
      new CalendarDate(-800_000),
      new CalendarDate(2 ** 31 - 1),
      new CalendarDate(-(2 ** 31)),
    ],
  ],
  ["entity", [null, new Entity(2 ** 32 - 2, 7)]],
  [
    "i64[2]",
    [
      [1n, -(2n ** 63n)],
      [0n, 3n],
    ],
  ],
  [
    "string[2]",
    [
      ["a", "é"],
      ["", "b"],
    ],
  ],
];

test("each type's edges go in as parameters, and come back exactly", async ({ world }) => {
  for (const [index, [type, values]] of EDGES.entries()) {
    await world.execute(`CREATE COMPONENT C${index} (v ${type})`);
    for (const v of values) await world.execute(`SPAWN C${index} {v: $v}`, { v });
    const [column] = (await world.query(`SELECT C${index}.v`)).columns;
    expect([column?.type, [...column!]]).toStrictEqual([type, values]);
  }
});

test("days are spelled as the server spells them", async ({ world }) => {
  for (const days of [0, -1, 11016, -719528, -719529, 2932897, 2 ** 31 - 1, -(2 ** 31)]) {
    const text = (
      await world.query("SELECT (DATE '1970-01-01' + $days)::string", { days })
    ).item() as string;
    expect([new CalendarDate(days).toString(), CalendarDate.parse(text)?.days]).toEqual([
      text,
      days,
    ]);
  }
  expect(CalendarDate.parse("2023-02-29")).toBeUndefined();
});

test("a large result is whole, in typed arrays, with its nulls", async ({ world }) => {
  await world.execute(`CREATE COMPONENT P (x f32, s string); CREATE COMPONENT Q (n i32);
    SPAWN 600000 OF P {x: index, s: 'é' || index}; SPAWN P, Q {n: 5}`);
  const table = await world.query("SELECT id, P, Q?.n AS n");
  expect(table.values("P.x", "f32")).toBeInstanceOf(Float32Array);
  expect(table.values("P.x", "f32").reduce((sum, x) => sum + x, 0)).toBe((600_000 * 599_999) / 2);
  expect(table.row(599_999)).toEqual({
    id: new Entity(599_999, 1),
    "P.x": 599_999,
    "P.s": "é599999",
    n: null,
  });
  expect(table.column("n").get(600_000)).toBe(5);
  expect(() => table.values("P.x", "f64")).toThrow("P.x is f32, not f64");
  expect(() => table.column("x")).toThrow("the result has id, P.x, P.s, n");
});

test("a result past maxResultBytes is refused, and the client goes on", async ({ server }) => {
  const world = await (await server.connect({ maxResultBytes: 1 << 20 })).open();
  expect(await failure(world.execute("REPEAT 500000 { SPAWN }; SELECT id"))).toMatch(
    /^RESULT_NOT_KEPT: this was committed/,
  );
  expect(await failure(world.query("SELECT id"))).toMatch(
    /^LIMIT_EXCEEDED.*1 MiB of maxResultBytes/,
  );
  expect(await failure(world.watch("SELECT id"))).toMatch(/^LIMIT_EXCEEDED/);
  expect((await world.execute("SPAWN; SELECT count(*)")).table.item()).toBe(500_001n);
});

test("a script says what each statement did, with its warnings", async ({ world }) => {
  const result = await world.execute(
    "CREATE COMPONENT P (x f64); SPAWN 2 OF P; UPDATE P.x = -P.x^2; SELECT 1; SELECT 2",
  );
  expect(result).toMatchObject({
    revision: 1n,
    touched: 4,
    warnings: [{ code: "POWER_GROUPING" }],
  });
  expect([...result.spawned].map(String)).toEqual(["0v1", "1v1"]);
  expect(result.statements.map(({ touched, table }) => [touched, table.length])).toEqual([
    [0, 0],
    [2, 0],
    [2, 0],
    [0, 1],
    [0, 1],
  ]);
  expect((await world.execute("DESTROY ALL", {}, { dryRun: true })).touched).toBe(2);
  expect(await failure(world.execute("DESTROY ALL", {}, { ifRevision: 0n }))).toMatch(/^CONFLICT/);
  expect(
    (await world.query("SELECT 1; SELECT count(*)")).tables.map((table) => table.item()),
  ).toEqual([1n, 2n]);
});

test("call takes whole components, and get gives all that an entity has", async ({ world }) => {
  const name = quoteName('odd "name"');
  await world.execute(`CREATE COMPONENT ${name} (x f32, y f32); CREATE COMPONENT Tag;
    CREATE PROCEDURE make($at ${name}, $name string) { LET $e = SPAWN ${name} = $at, Tag NAMED $name; SELECT $e }`);
  const entity = (await world.call("make", new Float32Array([1, 2]), "ann")).table.item();
  expect(await world.get("ann")).toEqual({
    entity,
    name: "ann",
    components: new Map([
      ["Tag", {}],
      ['odd "name"', { x: 1, y: 2 }],
    ]),
  });
});

test("what can't be sent is refused by name, and nothing is done", async ({ client, world }) => {
  expect(await failure(world.query("SELECT $a", { a: undefined as never }))).toMatch(
    /^INVALID_VALUE: \$a must be .* not Undefined/,
  );
  expect(await failure(world.call("f", 1, new Date() as never))).toMatch(
    /argument 2 of f must be .* not Date/,
  );
  expect(await failure(world.query("SELECT $a", { a: 2n ** 64n }))).toContain(
    "doesn't fit 64 bits",
  );
  expect(await failure(world.query("SELECT $a", { a: "\ud800" }))).toContain("surrogate");
  expect(await failure(world.execute(" ".repeat(65 << 20)))).toMatch(/^LIMIT_EXCEEDED/);
  expect(await failure(world.query("SELECT 1", {}, { timeoutMs: NaN }))).toMatch(
    /^INVALID_VALUE: timeoutMs/,
  );
  expect(await failure(client.create("w", { seed: 0.5 }))).toContain("a seed is a whole number");
  for (const keepaliveMs of [0, NaN])
    expect(await failure(connect("http://127.0.0.1:1", { keepaliveMs }))).toContain(
      "keepaliveMs must be",
    );
  expect(await failure(world.watch(" ".repeat(65 << 20)))).toMatch(/^LIMIT_EXCEEDED/);
  expect(await failure(connect("http://[bad"))).toContain("is not the URL of a server");
  expect(await failure(connect("localhost:7412"))).toContain("is not the URL of a server");
  expect(await failure(connect("http://127.0.0.1:1/?token=x"))).toContain(
    "give the option `token`",
  );
  expect(await failure(world.query("SELECT Nope"))).toMatch(/^UNKNOWN_COMPONENT/);
});

test("writes that are not awaited apply in order, and one that fails stops no other", async ({
  world,
}) => {
  await world.execute(
    "CREATE RESOURCE R (n i64); CREATE PROCEDURE step($n i64) { REQUIRE R.n = $n; UPDATE R.n += 1 }",
  );
  const calls = Array.from({ length: 5000 }, (_, n) => [
    world.call("step", -1),
    world.call("step", n),
  ]).flat();
  const outcomes = await Promise.allSettled(calls);
  expect(outcomes.filter(({ status }) => status === "fulfilled")).toHaveLength(5000);
});

test("a signal or a timeout stops a write, and those behind it go on", async ({ client }) => {
  const world = await client.create("younger-than-its-connection");
  const endless = "SPAWN; LET $n = 0; REPEAT 1000000000 { REPEAT 1000000000 { UPDATE $n += 1 } }";
  expect(await failure(world.execute(endless, {}, { timeoutMs: 50 }))).toMatch(
    /^DEADLINE_EXCEEDED/,
  );
  const [stopped, behind] = [
    world.execute(endless, {}, { signal: AbortSignal.timeout(100) }),
    world.execute("SPAWN; SELECT count(*)"),
  ];
  expect(await failure(stopped)).toMatch(/^OUTCOME_UNKNOWN: the deadline passed/);
  expect((await behind).table.item()).toBe(1n);
  expect(await failure(world.execute("SPAWN", {}, { signal: AbortSignal.abort() }))).toMatch(
    /^CANCELLED/,
  );
});

test("worlds are made, forked, compared, backed up, restored and dropped", async ({
  server,
  client,
}) => {
  const world = await client.create("a", { seed: 2n ** 64n - 1n });
  await world.execute(
    "CREATE COMPONENT P (x f64); SPAWN 400000 OF P {x: random()}; CREATE SYSTEM s { UPDATE P.x += dt }",
  );
  const fork = await client.fork("a", "b");
  await fork.tick(2);
  expect((await client.diff("a", "b")).counts).toMatchObject([
    { kind: DifferenceKind.FIELD, subject: "P.x", entities: 400_000n },
  ]);
  expect((await client.differences("a", "b", { limit: 2 })).map(({ entity }) => entity)).toEqual([
    "0v1",
    "1v1",
  ]);

  const restored = await client.restore("c", await fork.backup());
  expect(await restored.hash()).toBe(await fork.hash());
  expect(server.shell("orrery -w c hash")).toContain(await fork.hash());
  expect(await failure(client.restore("d", new Uint8Array(3)))).toMatch(/^DATA_LOSS/);

  await client.drop("a");
  await client.create("a");
  expect(await failure(world.query("SELECT 1"))).toMatch(/^EPOCH_CHANGED/);
  expect(await failure(client.drop("a", { epoch: world.epoch }))).toMatch(/^EPOCH_CHANGED/);
  expect((await client.worlds()).map(({ name, seed }) => `${name} ${seed}`)).toEqual([
    "a 0",
    `b ${2n ** 64n - 1n}`,
    `c ${2n ** 64n - 1n}`,
    "default 0",
  ]);
});

test("roles hold as over gRPC, and the client knows its own", async ({ server }) => {
  const [token] = await server.guard("viewer read write:lobby");
  expect(await failure(server.connect({ token: "" }))).toMatch(
    /^UNAUTHENTICATED: this server needs a token/,
  );
  expect(await failure(server.connect({ token: "wrong" }))).toMatch(
    /^UNAUTHENTICATED: the server doesn't know/,
  );
  const client = await server.connect({ token: `${token}\n` });
  expect(client.access).toMatchObject({
    name: "viewer",
    player: false,
    role: Role.READ,
    worlds: { lobby: Role.WRITE },
  });
  const world = await client.open();
  expect(await failure(world.execute("SPAWN"))).toMatch(/^PERMISSION_DENIED/);

  const watch = await world.watch("SELECT 1");
  await next(watch);
  server.shell(": >tokens");
  server.signal("SIGHUP");
  expect(await failure(watch.next())).toMatch(/^UNAUTHENTICATED/);
  expect(client.state).toBe("disconnected");
});

test("a player calls what is granted, learns no more, and joins again with a renewed token", async ({
  server,
}) => {
  await server.guard();
  const admin = await (await server.connect()).open();
  await admin.execute(`CREATE RESOURCE R (here i32); CREATE QUERY me() AS SELECT caller(); GRANT me TO PLAYERS;
    CREATE PROCEDURE come() ON CONNECT { UPDATE R.here += 1 }; CREATE PROCEDURE go() ON DISCONNECT { UPDATE R.here -= 1 }`);
  const here = async () => (await admin.query("SELECT R.here")).item();
  let minted = 0;
  const client = await server.connect({
    token: () => server.playerToken(`ann --valid-for ${minted++ === 0 ? "3s" : "1h"}`),
  });
  const world = await client.open();
  expect(client.access).toMatchObject({ name: "ann", player: true, role: Role.NONE });
  expect((await world.call("me")).table.item()).toBe("ann");
  for (const call of [
    () => world.query("SELECT R"),
    () => world.followSchema(),
    () => world.followStats(),
    () => client.followCluster(),
  ])
    expect(await failure(call())).toMatch(/^PERMISSION_DENIED/);

  await expect.poll(() => [minted, client.state]).toEqual([2, "connected"]);
  await expect.poll(here).toBe(1);
  expect((await next(await world.watch("CALL me()"))).tick).toBeUndefined();
  client.close();
  await expect.poll(here).toBe(0);
});

test("a player's many queries wait their turn, and watches that end its stream fail for good", async ({
  server,
}) => {
  await server.guard();
  await (
    await (await server.connect()).open()
  ).execute("CREATE QUERY echo($s string) AS SELECT $s; GRANT echo TO PLAYERS");
  const world = await (
    await server.connect({ token: server.playerToken("ann"), keepaliveMs: Infinity })
  ).open();
  const answers = await Promise.all(
    Array.from({ length: 100 }, (_, i) => world.query("CALL echo($s)", { s: String(i) })),
  );
  expect(answers.map((table) => Number(table.item()))).toEqual([...answers.keys()]);
  expect(await failure(world.watch("CALL echo($s)", { s: "x".repeat(3 << 20) }))).toContain(
    "--player-argument-size",
  );
  expect((await world.call("echo", "on")).table.item()).toBe("on");
});
