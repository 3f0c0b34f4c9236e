// The server's side of HTTP and WebSocket, without the client library.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request, type IncomingMessage } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { expect } from "@playwright/test";
import WebSocket from "ws";
import { failure, test, type Orreryd } from "../support/orreryd.js";

const UPGRADE = {
  Connection: "Upgrade",
  Upgrade: "websocket",
  "Sec-WebSocket-Version": "13",
  "Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg==",
};

function ask(
  { port }: Orreryd,
  path: string,
  headers = {},
  method = "GET",
): Promise<IncomingMessage> {
  return new Promise((answer, fail) => {
    const asked = request(
      { host: "127.0.0.1", port, path, headers, method, agent: false },
      answer,
    ).on("error", fail);
    asked.on("upgrade", (response, socket) => (socket.destroy(), answer(response))).end();
  });
}

async function openSocket({ url }: Orreryd, options = {}): Promise<WebSocket> {
  const socket = new WebSocket(`${url}ws`, options);
  await once(socket, "open");
  return socket;
}

/** All that the server sends until it closes. */
async function lastWords(socket: WebSocket, ...messages: (Buffer | string)[]): Promise<string> {
  let heard = "";
  socket.on("message", (message: Buffer) => (heard += message.toString()));
  for (const message of messages) socket.send(message);
  await once(socket, "close");
  return heard;
}

test("pages come from the binary, under a strict policy, and are cached by their contents", async ({
  server,
}) => {
  const page = await ask(server, "/?anything");
  expect(page.headers).toMatchObject({
    "content-type": "text/html; charset=utf-8",
    "x-content-type-options": "nosniff",
  });
  expect(page.headers["content-security-policy"]).toMatch(
    /^default-src 'none'; script-src 'self'; /,
  );
  expect(page.headers["content-security-policy"]).not.toMatch(/unsafe|\*|data:/);
  expect((await ask(server, "/", { "If-None-Match": page.headers.etag })).statusCode).toBe(304);
  expect(await text(await ask(server, "/", {}, "HEAD"))).toBe("");
  expect(await text(await ask(server, "/licenses.txt"))).toMatch(
    /@codemirror\/view[^]*preact[^]*Permission is hereby granted/,
  );
  for (const [path, status] of [
    ["/arena", 200],
    ["/../secret", 404],
    ["/%00", 404],
    ["//", 404],
    ["/ws", 426],
  ] as const)
    expect((await ask(server, path)).statusCode, path).toBe(status);
  expect((await ask(server, "/", {}, "POST")).statusCode).toBe(405);
  expect((await ask(server, "/ws?token=root", UPGRADE)).statusCode).toBe(400);
});

test("a refusal reaches a client that is still sending", async ({ server }) => {
  const socket = connect(server.port, "127.0.0.1");
  socket.write("POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 4000000\r\n\r\n");
  expect(await new Promise((done) => socket.write(Buffer.alloc(4_000_000), done))).toBeFalsy();
  expect(await text(socket)).toMatch(/^HTTP\/1.1 400/);
});

test("another site's page and a rebound name are refused, unless the flag names them", async ({
  server,
}) => {
  await server.start("--http-origin", "HTTPS://Game.example:443/,http://localhost:5173");
  const own = `127.0.0.1:${server.port}`;
  const cases: [host: string, origin: string | undefined, status: number][] = [
    [own, undefined, 101],
    [own, `http://${own}`, 101],
    ["localhost:80", "http://localhost", 101],
    ["[::1]:9", "http://[::1]:9", 101],
    [own, "https://game.example", 101],
    ["game.example", "https://game.example", 101],
    [own, "http://localhost:5173", 101],
    [own, "http://game.example", 403],
    [own, "https://game.example.evil.example", 403],
    [own, "http://127.0.0.1:1", 403],
    [own, `https://${own}`, 403],
    [own, "null", 403],
    [own, "", 403],
    ["evil.example", "http://evil.example", 403],
    ["localhost.evil.example", undefined, 403],
    ["127.0.0.1.evil.example", undefined, 403],
    ["evil.example/@localhost", undefined, 403],
  ];
  for (const [Host, Origin, status] of cases)
    expect(
      (await ask(server, "/ws", { ...UPGRADE, Host, ...(Origin !== undefined && { Origin }) }))
        .statusCode,
      `${Host} ${Origin}`,
    ).toBe(status);
  expect(await text(await ask(server, "/", { Host: "db.example:8" }))).toContain(
    "--http-origin http://db.example:8",
  );
  expect(server.log).toContain("pages of http://game.example may not connect");
});

test("wrong flags stop the start, and say why", ({ server }) => {
  const refusal = (flags: string): string =>
    server.shell(`! timeout 20 orreryd --in-memory --listen 127.0.0.1:0 ${flags} 2>&1`);
  expect(refusal("--http-listen 0.0.0.0:0")).toContain("anyone who reaches 0.0.0.0:0");
  expect(refusal("--http-listen 7412")).toContain("is not HOST:PORT");
  expect(refusal(`--http-listen 127.0.0.1:${server.port}`)).toContain("the port is in use");
  expect(refusal("--http-listen 127.0.0.1:0 --http-origin '*'")).toContain("'*' is not an origin");
  expect(refusal("--http-origin http://a")).toContain("needs --http-listen");
});

test("a bad message ends its own stream with the reason, and no other", async ({
  server,
  world,
}) => {
  const nothing = Buffer.alloc(0);
  expect(await lastWords(await openSocket(server), "hello")).toContain(
    "each message must be binary",
  );
  expect(await lastWords(await openSocket(server), Buffer.from([10, 99]))).toContain(
    "not a valid orrery.v1.SessionRequest",
  );
  expect(await lastWords(await openSocket(server), Buffer.alloc(70_000))).toContain(
    "at most 64 KiB",
  );
  expect(
    await lastWords(await openSocket(server), nothing, Buffer.alloc((64 << 20) + 1)),
  ).toContain("at most 64 MiB");
  const garbage = connect(server.port, "127.0.0.1").end("\x16\x03 not HTTP\r\n\r\n");
  expect(await text(garbage)).toMatch(/^HTTP\/1.1 400/);
  expect((await world.query("SELECT 1")).item()).toBe(1n);
});

test("a large message is refused as it comes, for lack of memory or from a player", async ({
  server,
}) => {
  await server.start("--max-memory", "16MiB");
  expect(
    await lastWords(await openSocket(server), Buffer.alloc(0), Buffer.alloc(60 << 20)),
  ).toContain("OUT_OF_MEMORY");
  await server.guard();
  const world = await (await server.connect({ token: server.playerToken("ann") })).open();
  expect(await failure(world.call("f", "x".repeat(5 << 20)))).toContain("--player-argument-size");
});

test("peers that say nothing, or answer no ping, are dropped", async ({ server }) => {
  await server.start("--keepalive", "500ms");
  const client = await server.connect();
  let changes = 0;
  client.subscribe(() => changes++);
  const silent = connect(server.port, "127.0.0.1").resume();
  await Promise.all([
    once(silent, "close"),
    lastWords(await openSocket(server)),
    lastWords(await openSocket(server, { autoPong: false }), Buffer.alloc(0)),
  ]);
  expect([client.state, changes]).toEqual(["connected", 0]);
});

test("a peer is not dropped while the server itself has stopped reading", async ({ server }) => {
  await server.start("--keepalive", "500ms");
  const client = await server.connect();
  const [busy, ...others] = await Promise.all(Array.from({ length: 12 }, () => client.open()));
  let changes = 0;
  client.subscribe(() => changes++);
  const endless = failure(
    busy!.execute(
      "SPAWN; LET $n = 0; REPEAT 1000000000 { REPEAT 1000000000 { UPDATE $n += 1 } }",
      {},
      { timeoutMs: 4000 },
    ),
  );
  await Promise.all([
    endless,
    ...others.flatMap((world) => [
      world.execute("SPAWN"),
      world.execute(`SPAWN -- ${"x".repeat(3 << 20)}`),
    ]),
  ]);
  expect(changes).toBe(0);
});

test("a server stops cleanly with peers that are stuck", async ({ server, world }) => {
  await world.followStats();
  const stuck = [
    (await openSocket(server)).on("error", () => undefined),
    connect(server.port, "127.0.0.1").on("error", () => undefined),
  ];
  stuck.forEach((peer) => peer.pause());
  expect(await server.stop()).toBe(0);
});

test("WebSockets count against the limits, and show in the metrics", async ({ server }) => {
  await server.start(
    "--max-connections",
    "1",
    "--max-watches",
    "1",
    "--metrics-listen",
    "127.0.0.1:0",
  );
  const world = await (await server.connect()).open();
  await world.followSchema();
  await world.execute("SPAWN");
  expect(await failure(server.connect())).toContain("--max-connections");
  expect(await failure(world.watch("SELECT 1"))).toContain("--max-watches");
  const metrics = server.shell(
    `curl -s --noproxy '*' http://${/metrics on (\S+)/.exec(server.log)?.[1]}/metrics`,
  );
  for (const line of [
    "orrery_connections 1",
    "orrery_watches 1",
    'orrery_calls_total{method="Execute",code="OK"} 1',
  ])
    expect(metrics).toContain(line);
});

test("TLS and client certificates hold for HTTP too", async ({ server }) => {
  server.shell(`
    new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$1 -keyout $1.key -out $1.pem "\${@:2}"; }
    new ca; new stranger; new client -CA ca.pem -CAkey ca.key
    new server -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1,DNS:orrery.test`);
  const pem = (name: string): string => readFileSync(`${server.directory}/${name}`, "utf8");
  const refused = (tls: object, url = server.url) =>
    failure(server.connect({ tls, reconnectTimeoutMs: 1000 }, url));
  await server.start(
    "--tls-cert",
    "server.pem",
    "--tls-key",
    "server.key",
    "--tls-client-ca",
    "ca.pem",
  );
  expect(server.url).toMatch(/^https:/);

  const tls = { ca: pem("ca.pem"), cert: pem("client.pem"), key: pem("client.key") };
  const world = await (await server.connect({ tls })).open();
  expect((await world.execute("REPEAT 300000 { SPAWN }; SELECT id")).table.length).toBe(300_000);
  expect(await refused({ ...tls, ca: pem("stranger.pem") })).toContain("certificate");
  expect(await refused({ ca: tls.ca })).toMatch(/^UNAVAILABLE/);
  expect(
    await refused({ ca: tls.ca, cert: pem("stranger.pem"), key: pem("stranger.key") }),
  ).toMatch(/^UNAVAILABLE/);
  expect(await refused({}, server.url.replace("https", "http"))).toMatch(/^UNAVAILABLE/);

  const status = (host: string) =>
    server.shell(
      `curl -s --noproxy '*' -o /dev/null -w '%{http_code}' --cacert ca.pem --cert client.pem --key client.key --connect-to ::127.0.0.1:${server.port} -k https://${host}/`,
    );
  expect([status("orrery.test"), status("other.test")]).toEqual(["200", "403"]);
});
