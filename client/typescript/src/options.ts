import { invalid } from "./errors.js";

export interface ClientOptions {
  /** A function is asked each time that the client connects, so it can renew a player's token. */
  token?: string | (() => string | Promise<string>);
  /** For how long calls and watches wait for a server that can't be reached. 10 seconds, or Infinity. */
  reconnectTimeoutMs?: number;
  /** A server that has been silent so long is pinged, and left if it doesn't answer as soon. 10 seconds. */
  keepaliveMs?: number;
  /** The most that one result or update may take. 512 MiB. */
  maxResultBytes?: number;
}

export type Settings = Required<ClientOptions>;

export function settingsFrom({
  token = "",
  reconnectTimeoutMs = 10_000,
  keepaliveMs = 10_000,
  maxResultBytes = 512 << 20,
}: ClientOptions): Settings {
  const limits = { reconnectTimeoutMs, keepaliveMs, maxResultBytes };
  for (const [name, value] of Object.entries(limits)) {
    if (!(value >= 1))
      throw invalid(`${name} must be 1 or more, or Infinity for no limit, not ${value}`);
  }
  return { token, ...limits };
}

export function socketUrl(given: string | URL): string {
  const text = String(given);
  let url: URL | undefined;
  try {
    if (/^(http|ws)s?:\/\/[^/]/i.test(text)) url = new URL(text.replace(/^http/i, "ws"));
  } catch {
    // It is refused below.
  }
  if (url === undefined)
    throw invalid(`'${text}' is not the URL of a server, such as http://localhost:7412`);
  if (url.username !== "" || url.password !== "" || url.search !== "")
    throw invalid("a server's URL has no user, password or query; give the option `token`");
  return url.origin + url.pathname.replace(/(\/ws)?\/?$/, "/ws");
}
