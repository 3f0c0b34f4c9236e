import type { ComponentChildren, JSX } from "preact";
import { go, hrefOf, type Changes } from "../state/link.js";

interface Props {
  to: Changes;
  /** Drops the other parameters. */
  anew?: boolean;
  class?: string;
  current?: boolean;
  children: ComponentChildren;
}

export function Link({ to, anew = false, current, children, ...rest }: Props): JSX.Element {
  const follow = (event: JSX.TargetedMouseEvent<HTMLAnchorElement>): void => {
    event.currentTarget.href = hrefOf(to, anew);
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(to, anew);
  };
  return (
    <a
      href={hrefOf(to, anew)}
      class={rest.class}
      aria-current={current ? "page" : undefined}
      onClick={follow}
    >
      {children}
    </a>
  );
}
