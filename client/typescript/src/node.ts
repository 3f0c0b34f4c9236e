import { webcrypto } from "node:crypto";
import NodeSocket from "ws";
import { Client } from "./client.js";
import type { ClientOptions } from "./options.js";

export * from "./api.js";

export interface NodeOptions extends ClientOptions {
  /** In PEM: who may have signed the server's certificate, and the client's own with its key. */
  tls?: { ca?: string; cert?: string; key?: string };
}

class Socket extends NodeSocket {
  // Node would stay alive for 30 seconds, to wait for a server that is silent.
  override close(code?: number, data?: string | Buffer): void {
    super.close(code, data);
    setTimeout(() => this.terminate(), 500).unref();
  }
}

/** Connects to the `--http-listen` address of an `orreryd`, such as `http://localhost:7412`. */
export function connect(url: string | URL, options: NodeOptions = {}): Promise<Client> {
  return Client.connect(url, options, {
    crypto: webcrypto as Crypto,
    openSocket: (address) =>
      new Socket(address, { ...options.tls, maxPayload: 0 }) as unknown as WebSocket,
  });
}
