import type { Entity, Value } from "orrery";
import type { JSX } from "preact";
import { useParam } from "../state/link.js";
import { useRows } from "../state/world.js";
import { printable } from "../text/format.js";
import { Link } from "../widgets/link.js";

/** Opens the inspector. */
export function EntityLink({ entity, name }: { entity: Entity; name?: Value }): JSX.Element {
  const handle = entity.toString();
  const hasName = typeof name === "string" && name !== "";
  return (
    <Link to={{ entity: handle }} class="entity" current={useParam("entity") === handle}>
      {hasName && <bdi>{printable(name, 80)}</bdi>}{" "}
      <span class={hasName ? "handle muted" : "handle"}>{handle}</span>
    </Link>
  );
}

/** The same, for an entity whose name has to be asked for, and that may be dead. */
export function LiveEntityLink({ entity }: { entity: Entity }): JSX.Element {
  const row = useRows("SELECT $e->name AS called, alive($e) AS lives", { e: entity }, 2).value?.row(
    0,
  );
  if (row?.lives === false) return <span class="handle muted">{entity.toString()}, dead</span>;
  return <EntityLink entity={entity} name={row?.called} />;
}
