// Real servers for the tests in TypeScript, and clients of them.

import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { test as base, expect } from "@playwright/test";
import { connect, OrreryError, type Client, type NodeOptions, type RemoteWorld } from "orrery";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const BIN = process.env.ORRERY_BIN_DIR ?? `${ROOT}/build/bin`;
const env = { PATH: `${BIN}:${process.env.PATH}` };

export function example(...files: string[]): string {
  return files.map((file) => readFileSync(`${ROOT}/client/examples/${file}`, "utf8")).join("\n");
}

/** A durable orreryd on loopback, in a directory of its own. It keeps its ports when it starts again. */
export class Orreryd {
  readonly directory = mkdtempSync(`${tmpdir()}/orrery-`);
  address = "127.0.0.1:0";
  url = "http://127.0.0.1:0/";
  log = "";
  #flags: string[] = [];
  #process: ChildProcess | undefined;
  readonly #clients: Client[] = [];

  get pid(): number | undefined {
    return this.#process?.pid;
  }

  get port(): number {
    return Number(new URL(this.url).port);
  }

  /** With flags, one that runs is first stopped. */
  async start(...flags: string[]): Promise<void> {
    if (flags.length > 0) this.#flags = flags;
    await this.stop();
    const words = [
      "--listen",
      this.address,
      "--http-listen",
      `127.0.0.1:${this.port}`,
      ...this.#flags,
    ];
    const started = (this.#process = spawn("orreryd", words, {
      cwd: this.directory,
      env,
      stdio: ["ignore", "pipe", "pipe"],
    }));
    started.stderr.on("data", (text: Buffer) => (this.log += text.toString()));
    for await (const line of createInterface(started.stdout)) {
      this.address = /^listening on (.*)/.exec(line)?.[1] ?? this.address;
      if (line.startsWith("explorer on "))
        return void (this.url = line.slice("explorer on ".length));
    }
    throw new Error(`orreryd didn't start: ${this.log}`);
  }

  /** Gives its exit status. */
  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<number | null> {
    const running = this.#process;
    this.#process = undefined;
    if (running === undefined) return 0;
    if (running.exitCode === null && running.signalCode === null && running.kill(signal))
      await once(running, "exit");
    return running.exitCode;
  }

  signal(signal: NodeJS.Signals): void {
    this.#process?.kill(signal);
  }

  /** Runs bash in its directory, and gives the output. */
  shell(script: string): string {
    const options = {
      cwd: this.directory,
      env: { ...env, ORRERY_SERVER: this.address },
      stdio: "pipe" as const,
      maxBuffer: 1 << 30,
    };
    return execFileSync("bash", ["-ec", script], options).toString().trim();
  }

  /** Starts again with these tokens, which are given by name and grants, and the token `root`. Gives their secrets. */
  async guard(...tokens: string[]): Promise<string[]> {
    writeFileSync(`${this.directory}/tokens`, "");
    writeFileSync(`${this.directory}/secret`, "s".repeat(64));
    const secrets = tokens.map((token) =>
      this.shell(`orreryd token ${token} --tokens-file tokens`),
    );
    await this.start(
      "--token",
      "root",
      "--tokens-file",
      "tokens",
      "--player-secret-file",
      "secret",
    );
    return secrets;
  }

  playerToken(words: string): string {
    return this.shell(`orreryd player-token ${words} --player-secret-file secret`);
  }

  async connect(options: NodeOptions = {}, url = this.url): Promise<Client> {
    const client = await connect(url, { token: "root", reconnectTimeoutMs: 60_000, ...options });
    this.#clients.push(client);
    return client;
  }

  /** Fails if the server has crashed, or doesn't stop cleanly. */
  async remove(): Promise<void> {
    for (const client of this.#clients) client.close();
    const status = await this.stop();
    rmSync(this.directory, { recursive: true });
    expect(status, this.log).toBe(0);
  }
}

export const test = base.extend<{ server: Orreryd; client: Client; world: RemoteWorld }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from it.
  server: async ({}, provide) => {
    const server = new Orreryd();
    await server.start();
    await provide(server);
    await server.remove();
  },
  client: async ({ server }, provide) => provide(await server.connect()),
  world: async ({ client }, provide) => provide(await client.open()),
});

/** The reason and the message of a call that must fail. */
export async function failure(call: Promise<unknown>): Promise<string> {
  const error = await call.then(
    () => undefined,
    (error: unknown) => error,
  );
  expect(error).toBeInstanceOf(OrreryError);
  return `${(error as OrreryError).reason}: ${(error as OrreryError).message}`;
}

export async function next<T>(items: AsyncIterator<T, undefined>): Promise<T> {
  const item = await items.next();
  if (item.done) throw new Error("it has ended");
  return item.value;
}

/** Numbers below a bound, the same for a seed. */
export function seeded(seed: number): (bound: number) => number {
  return (bound) =>
    Math.floor(((seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32) * bound);
}
