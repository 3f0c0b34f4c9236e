/** The slowest upload that is not taken for a dead link. */
const BYTES_PER_MS = 100;
/** No timer waits longer. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/**
 * Notices a server that has gone silent. It counts its own checks and not time, since a hidden tab's
 * timers come late.
 */
export class Keepalive {
  readonly #timer: ReturnType<typeof setInterval>;
  #silentChecks = 0;
  // A ping waits behind what was sent before it, and nothing tells how far that is.
  #uploadMs = 0;

  constructor(keepaliveMs: number, ping: () => void, giveUp: () => void) {
    const between = Math.min(keepaliveMs / 2, LONGEST_TIMER_MS);
    this.#timer = setInterval(() => {
      this.#uploadMs = Math.max(0, this.#uploadMs - between);
      if (++this.#silentChecks === 3) ping();
      if (this.#silentChecks >= 5 && this.#uploadMs === 0) giveUp();
    }, between);
  }

  onSent(bytes: number): void {
    this.#uploadMs += bytes / BYTES_PER_MS;
  }

  /** @param isAll No call waits for its first answer, so all has arrived. */
  onHeard(isAll: boolean): void {
    this.#silentChecks = 0;
    if (isAll) this.#uploadMs = 0;
  }

  stop(): void {
    clearInterval(this.#timer);
  }
}
