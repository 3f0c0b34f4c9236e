import { spawnSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "@playwright/test";
import { failure, next, ROOT, seeded, test } from "../support/orreryd.js";
import { Relay } from "../support/relay.js";

const COUNTER =
  "CREATE RESOURCE R (n i64); CREATE PROCEDURE bump() { UPDATE R.n += 1; SELECT R.n }";

test("a write whose reply was lost gets its first result", async ({ server, client, world }) => {
  await world.execute(COUNTER);
  await sleep(100);
  const relay = await Relay.to(server.port);
  const far = await server.connect({}, relay.url);
  const farWorld = await far.open();
  relay.loseReplies();
  const [bumped, forked] = [farWorld.call("bump"), far.fork("default", "copy")];
  await expect
    .poll(async () => [(await world.query("SELECT R.n")).item(), (await client.worlds()).length])
    .toEqual([1n, 2]);
  relay.cut();
  expect([(await bumped).table.item(), (await forked).name]).toEqual([1n, "copy"]);
  expect((await world.query("SELECT R.n")).item()).toBe(1n);
  relay.close();
});

test("pipelined writes apply once and in order through kills and stops", async ({
  server,
  world,
}) => {
  await world.execute(COUNTER);
  await sleep(100);
  const draw = seeded(2);
  const results = [];
  for (let round = 0; round < 6; round++) {
    results.push(...Array.from({ length: 1500 }, () => world.call("bump")));
    await results[results.length - 1500 + draw(500)];
    await server.stop(round % 3 === 2 ? "SIGTERM" : "SIGKILL");
    await server.start();
  }
  const counts = (await Promise.all(results)).map(({ table }) => Number(table.item()));
  expect(counts).toEqual(counts.map((_, i) => i + 1));
});

test("a connection that has gone silent is left", async ({ server }) => {
  const relay = await Relay.to(server.port);
  const world = await (await server.connect({ keepaliveMs: 300 }, relay.url)).open();
  const watch = await world.watch("SELECT id");
  await next(watch);
  relay.loseReplies();
  await world.execute("SPAWN");
  expect(await next(watch)).toMatchObject({ reset: false, enter: { length: 1 } });
  relay.close();
});

test("calls that were answered don't put that off", async ({ server }) => {
  const relay = await Relay.to(server.port);
  const world = await (await server.connect({ keepaliveMs: 300 }, relay.url)).open();
  await sleep(100);
  const script = `SPAWN -- ${"x".repeat(1 << 20)}`;
  const large = Array.from({ length: 30 }, () => world.execute(script));
  const last = world.execute(
    "SPAWN; SELECT count(*)",
    {},
    { signal: AbortSignal.timeout(100_000) },
  );
  await large.at(-1);
  relay.loseReplies();
  expect((await last).table.item()).toBe(31n);
  relay.close();
});

test("past reconnectTimeoutMs calls fail, honestly, and a later one connects again", async ({
  server,
}) => {
  const relay = await Relay.to(server.port);
  const client = await server.connect({ reconnectTimeoutMs: 1500 }, relay.url);
  const world = await client.open();
  const watch = await world.watch("SELECT 1");
  await next(watch);
  relay.loseReplies();
  const sent = failure(world.execute("SPAWN"));
  await server.stop();
  await expect.poll(() => client.state).toBe("connecting");
  const [unsent, read] = [failure(world.execute("REPEAT 5 { SPAWN }")), failure(watch.next())];
  expect(await sent).toMatch(/^OUTCOME_UNKNOWN: can't reach orreryd at ws:.*may or may not/);
  expect([await unsent, await read]).toEqual([
    expect.stringMatching(/^UNAVAILABLE/),
    expect.stringMatching(/^UNAVAILABLE/),
  ]);

  await server.start();
  expect((await world.query("SELECT count(*) < 5")).item()).toBe(true);
  relay.close();
});

test("a world that was replaced resets a watch, unless that names a handle", async ({ server }) => {
  await server.start("--in-memory");
  const world = await (await server.connect()).open();
  const e = (await world.execute("SPAWN")).spawned.get(0);
  const [all, one] = [
    await world.watch("SELECT id"),
    await world.watch("SELECT id WHERE id = $e", { e }),
  ];
  await Promise.all([next(all), next(one)]);
  await server.start();
  expect(await next(all)).toMatchObject({ reset: true, enter: { length: 0 } });
  expect(await failure(one.next())).toMatch(/^EPOCH_CHANGED/);
});

test("a start whose reply was lost doesn't undo a later pause", async ({ server, world }) => {
  const relay = await Relay.to(server.port);
  const far = await (await server.connect({}, relay.url)).open();
  const isRunning = async () => (await world.stats()).clock?.running;
  relay.loseReplies();
  const started = failure(far.start(50));
  await expect.poll(isRunning).toBe(true);
  await world.pause();
  relay.cut();
  expect([await started, await isRunning()]).toEqual([
    expect.stringMatching(/^OUTCOME_UNKNOWN/),
    false,
  ]);
  relay.close();
});

test("a player's repeats stay within its rate", async ({ server }) => {
  await server.guard();
  const admin = await (await server.connect()).open();
  await admin.execute(`${COUNTER}; GRANT bump TO PLAYERS`);
  const relay = await Relay.to(server.port);
  const world = await (
    await server.connect({ token: server.playerToken("ann") }, relay.url)
  ).open();
  await sleep(100);
  relay.loseReplies();
  const calls = Promise.all(Array.from({ length: 300 }, () => world.call("bump")));
  await expect
    .poll(async () => Number((await admin.query("SELECT R.n")).item()))
    .toBeGreaterThan(60);
  relay.cut();
  expect((await calls).at(-1)?.table.item()).toBe(300n);
  relay.close();
});

test("a server that is silent during a large upload is waited for", async ({ server }) => {
  const client = await server.connect({ keepaliveMs: 400 });
  const world = await client.open();
  let changes = 0;
  client.subscribe(() => changes++);
  server.signal("SIGSTOP");
  const length = world.query("SELECT length($s)", { s: "x".repeat(8 << 20) });
  await sleep(2000).finally(() => server.signal("SIGCONT"));
  expect([(await length).item(), changes]).toEqual([8n << 20n, 0]);
});

test("Node exits soon after close, though the server is silent", ({ server }) => {
  const program = `const client = await (await import("orrery")).connect("${server.url}"); process.kill(${server.pid}, "SIGSTOP"); client.close()`;
  const { status } = spawnSync(process.execPath, ["--input-type=module", "--eval", program], {
    cwd: ROOT,
    timeout: 20_000,
  });
  server.signal("SIGCONT");
  expect(status).toBe(0);
});
