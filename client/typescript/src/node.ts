import { webcrypto } from "node:crypto";
import NodeSocket from "ws";
import { Client } from "./client.js";
import type { ClientOptions } from "./connection.js";

export * from "./api.js";

export interface NodeOptions extends ClientOptions {
  /** In PEM: who may have signed the server's certificate, and the client's own with its key. */
  tls?: { ca?: string; cert?: string; key?: string };
}

/** Connects to the `--http-listen` address of an `orreryd`, such as `http://localhost:7412`. */
export function connect(url: string | URL, options: NodeOptions = {}): Promise<Client> {
  return Client.connect(url, options, {
    crypto: webcrypto as Crypto,
    openSocket: (address) =>
      new NodeSocket(address, { ...options.tls, maxPayload: 0 }) as unknown as WebSocket,
  });
}
