import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";

/** Stands between clients and a port of loopback, and fails as a network does. */
export class Relay {
  readonly #server = createServer((near) => this.#relay(near));
  readonly #sockets = new Set<Socket>();
  readonly #deaf = new Set<Socket>();

  private constructor(private readonly port: number) {}

  static async to(port: number): Promise<Relay> {
    const relay = new Relay(port);
    await once(relay.#server.listen(0, "127.0.0.1"), "listening");
    return relay;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** On the connections that there are now, requests still arrive, but no reply does. */
  loseReplies(): void {
    for (const socket of this.#sockets) this.#deaf.add(socket);
  }

  cut(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  close(): void {
    this.#server.close();
    this.cut();
  }

  #relay(near: Socket): void {
    const far = connect(this.port, "127.0.0.1");
    near.pipe(far);
    far.on("data", (bytes) => this.#deaf.has(far) || near.write(bytes));
    for (const socket of [near, far]) {
      this.#sockets.add(socket.setNoDelay());
      socket
        .on("error", () => undefined)
        .on("close", () => [near, far].forEach((end) => this.#sockets.delete(end.destroy())));
    }
  }
}
