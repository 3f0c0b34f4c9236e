// Plays arena.orr in a browser. All rules are in the world: this only calls and watches what is granted.

import "./style.css";
import {
  connect,
  OrreryError,
  type Argument,
  type Row,
  type Table,
  type RemoteWorld,
} from "orrery";
import { draw, SIGHT } from "./field.js";
import { listen } from "./inputs.js";

function element<T extends HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

/** Players' words go in as text, never as markup. */
function textElement(tag: string, text: string, className = ""): HTMLElement {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function tell(trouble: unknown): void {
  element("status").textContent = trouble instanceof Error ? trouble.message : String(trouble);
}

function log(text: string, className?: string): void {
  const lines = element("log");
  lines.append(textElement("p", text, className));
  if (lines.childElementCount > 200) lines.firstElementChild?.remove();
  lines.scrollTop = lines.scrollHeight;
}

/** It ends only by failing. */
async function show(
  world: RemoteWorld,
  query: string,
  render: (table: Table) => void,
): Promise<void> {
  const replica = await world.replicate(`CALL ${query}`);
  render(replica.table);
  const update = (): void => {
    render(replica.table);
    element("paused").hidden = replica.failure === undefined;
  };
  await new Promise((_, fail) => replica.subscribe(update, fail));
}

async function hear(
  world: RemoteWorld,
  query: string,
  take: (fields: Record<string, string>) => void,
): Promise<void> {
  for await (const event of await world.events(`CALL ${query}`)) {
    if (event.gap) log("Some of what happened was missed.", "hit");
    else take(event.fields as Record<string, string>);
  }
}

async function play(world: RemoteWorld, me: string): Promise<void> {
  // Inputs are not awaited. They still apply in order, and once each.
  const send = (procedure: string, args: Argument[]): void => {
    world
      .call(procedure, ...args)
      .catch(
        (error: OrreryError) => error.message === "still reloading" || log(error.message, "hit"),
      );
  };
  const [field, words] = [element<HTMLCanvasElement>("field"), element<HTMLInputElement>("words")];
  listen(field, send);
  element("say").onsubmit = (event) => {
    event.preventDefault();
    send("say", [words.value]);
    words.value = "";
    field.focus();
  };
  element("player").textContent = me;
  field.focus();

  const text = (row: Row | undefined, column: string): string =>
    String((row?.[column] as string | number | undefined) ?? "");
  await Promise.all([
    show(world, `nearby(${SIGHT})`, (table) => draw(field.getContext("2d")!, table, me)),
    show(
      world,
      "purse()",
      ([row]) =>
        (element("purse").textContent =
          `${text(row, "Account.gold")} gold, ${text(row, "Account.score")} points`),
    ),
    show(world, "leaderboard()", (table) =>
      element("leaders").replaceChildren(
        ...table
          .rows()
          .map((row) =>
            textElement("li", `${text(row, "Account.user")}: ${text(row, "Account.score")}`),
          ),
      ),
    ),
    hear(world, "chat()", (said) => log(`${said["Said.user"]}: ${said["Said.words"]}`)),
    hear(world, "hits()", (hit) =>
      log(`${hit["Hit.shooter"]} hit ${hit["Hit.victim"] || "a drone"}`, "hit"),
    ),
  ]);
}

async function join(token: string): Promise<void> {
  const client = await connect(new URL(".", location.href), { token, reconnectTimeoutMs: 60_000 });
  try {
    const { player, name, worlds } = client.access;
    if (!player)
      throw new OrreryError(
        "UNAUTHENTICATED",
        "that is no player's token; orreryd needs --player-secret-file or --player-key to take those",
      );
    const world = await client.open(
      Object.hasOwn(worlds, "arena") ? "arena" : Object.keys(worlds)[0],
    );
    client.subscribe(
      () => client.state === "closed" || tell(client.state === "connected" ? "" : "Reconnecting…"),
    );
    [element("join").hidden, element("game").hidden] = [true, false];
    await play(world, name).catch((error: OrreryError) => {
      throw error.reason === "PERMISSION_DENIED"
        ? new Error(`${error.message}; load arena.orr into the world ${world.name}`)
        : error;
    });
  } finally {
    client.close();
    [element("join").hidden, element("game").hidden] = [false, true];
  }
}

element("join").onsubmit = (event) => {
  event.preventDefault();
  tell("");
  join(element<HTMLInputElement>("token").value).catch(tell);
};
