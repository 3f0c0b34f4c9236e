import { Client } from "./client.js";
import type { ClientOptions } from "./options.js";

export * from "./api.js";

/** Connects to the `--http-listen` address of an `orreryd`, such as `http://localhost:7412`. */
export function connect(url: string | URL, options: ClientOptions = {}): Promise<Client> {
  return Client.connect(url, options, { crypto, openSocket: (address) => new WebSocket(address) });
}
