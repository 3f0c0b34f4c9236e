import type { ComponentChildren, JSX } from "preact";

/** In place of what isn't there: why not, and what to do. */
export function Empty({
  title,
  children,
}: {
  title: string;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Loading({ what }: { what: string }): JSX.Element {
  return (
    <p class="loading" role="status">
      Loading {what}…{" "}
      <span class="slow">
        This takes long. A slow call may be keeping the world busy; Stats lists those.
      </span>
    </p>
  );
}

/** A server's message may end with a line of a statement, and marks under it. */
export function Problem({
  message,
  kind = "error",
}: {
  message: string;
  kind?: "error" | "warning";
}): JSX.Element {
  const lines = message.split("\n");
  const place = message.endsWith("^") ? lines.splice(-2).map((line) => line.slice(2)) : [];
  return (
    <div class={`problem ${kind}`} role="alert">
      <p>{lines.join("\n")}</p>
      {place.length > 0 && <pre>{place.join("\n")}</pre>}
    </div>
  );
}

interface SectionProps {
  title: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Section({ title, actions, children }: SectionProps): JSX.Element {
  return (
    <section class="section" aria-label={title}>
      <div class="section-head">
        <h2>{title}</h2>
        {actions}
      </div>
      {children}
    </section>
  );
}
