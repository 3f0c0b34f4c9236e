// Two rules for the whole page.

/** A double click or a held key presses a button once, unless it has `data-repeats`. The second press would write again, or hit what has moved under the pointer. */
export function pressOnce(): void {
  const drop = (event: Event, isMeant: boolean): void => {
    if (isMeant) return;
    event.preventDefault();
    event.stopPropagation();
  };
  const isOnButton = ({ target }: Event): boolean =>
    (target as Element).closest("button:not([data-repeats])") !== null;
  let pressedAt = 0;
  const onClick = (event: MouseEvent): void => {
    // Steady clicks all count as one series.
    const isMeant = event.detail <= 1 || !isOnButton(event) || event.timeStamp - pressedAt > 1000;
    if (isMeant) pressedAt = event.timeStamp;
    drop(event, isMeant);
  };
  addEventListener("click", onClick, true);
  addEventListener(
    "keydown",
    (event) =>
      drop(
        event,
        !event.repeat ||
          event.key !== "Enter" ||
          !(event.ctrlKey || event.metaKey || isOnButton(event)),
      ),
    true,
  );
}

/** When the element that has the focus is taken away, the focus stays as near as it can. */
export function keepFocus(): void {
  let path: HTMLElement[] = [];
  addEventListener(
    "focusin",
    (event) => (path = event.composedPath().filter((node) => node instanceof HTMLElement)),
  );
  new MutationObserver(() => {
    if (path[0]?.isConnected !== false || document.activeElement !== document.body) return;
    const around = path.find((element) => element.isConnected);
    const next = around === document.body ? document.querySelector("main") : around;
    if (next && !next.hasAttribute("tabindex")) next.tabIndex = -1;
    next?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}
