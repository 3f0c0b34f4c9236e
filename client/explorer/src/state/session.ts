import { connect, OrreryError, type Client } from "orrery";
import { Role, type NodeInfo, type WorldInfo } from "orrery/protocol";
import { keep, load } from "./saved.js";
import { Store } from "./store.js";

export type Session =
  | { phase: "connecting" }
  | { phase: "refused"; error: OrreryError; hadToken: boolean }
  | { phase: "open"; client: Client; online: boolean };

export const session = new Store<Session>({ phase: "connecting" });
/** Undefined until the first list has come. */
export const worlds = new Store<readonly WorldInfo[] | undefined>(undefined);

/** Empty unless the server is a node of a cluster. */
export const nodes = new Store<readonly NodeInfo[]>([]);

let current: AbortController | undefined;
let token = load("sessionStorage", "token") ?? "";

export function hasToken(): boolean {
  return token !== "";
}

/** Connects anew. A token is kept for as long as the tab is open. */
export async function signIn(given = token): Promise<void> {
  current?.abort();
  const { signal } = (current = new AbortController());
  keep("sessionStorage", "token", (token = given));
  [session.value, worlds.value] = [{ phase: "connecting" }, undefined];
  let client: Client | undefined;
  try {
    const opened = (client = await connect(new URL(".", location.href), {
      token,
      reconnectTimeoutMs: Infinity,
    }));
    if (signal.aborted) return;
    if (opened.access.player)
      throw new OrreryError(
        "UNAUTHENTICATED",
        "this is a player's token, which can only play; the explorer needs one with a role",
      );
    const publish = (): void => {
      if (!signal.aborted && ["connected", "connecting"].includes(opened.state))
        session.value = { phase: "open", client: opened, online: opened.state === "connected" };
    };
    opened.subscribe(publish);
    publish();
    for await (const cluster of await opened.followCluster({ signal }))
      [nodes.value, worlds.value] = [cluster.nodes, cluster.worlds];
  } catch (error) {
    if (!(error instanceof OrreryError)) throw error;
    if (!signal.aborted) session.value = { phase: "refused", error, hadToken: hasToken() };
  } finally {
    client?.close();
  }
}

export function roleOn(client: Client, world: string): Role {
  const { role, worlds } = client.access;
  return Object.hasOwn(worlds, world) && worlds[world]! > role ? worlds[world]! : role;
}

/** Whether there is a name under which it may make a world. */
export function mayCreate(client: Client): boolean {
  return [client.access.role, ...Object.values(client.access.worlds)].includes(Role.ADMIN);
}
