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

  /** @param unansweredBytes A ping waits behind these, and nothing tells how far they have come. */
  constructor(
    keepaliveMs: number,
    unansweredBytes: () => number,
    ping: () => void,
    giveUp: () => void,
  ) {
    const between = Math.min(keepaliveMs / 2, LONGEST_TIMER_MS);
    this.#timer = setInterval(() => {
      if (++this.#silentChecks === 3) ping();
      if (this.#silentChecks >= 5 + Math.floor(unansweredBytes() / BYTES_PER_MS / between))
        giveUp();
    }, between);
  }

  onHeard(): void {
    this.#silentChecks = 0;
  }

  stop(): void {
    clearInterval(this.#timer);
  }
}
