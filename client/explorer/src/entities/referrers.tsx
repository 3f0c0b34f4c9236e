import type { Entity } from "orrery";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { useRows, useWorld } from "../state/world.js";
import { count, printable } from "../text/format.js";
import { Link } from "../widgets/link.js";
import { Problem } from "../widgets/notices.js";
import { EntityLink } from "./entity_link.js";
import { relationsOf, type Relation } from "./relations.js";

const MOST_LISTED = 12;

function Holders({
  entity,
  relation,
  total,
}: {
  entity: Entity;
  relation: Relation;
  total: number;
}): JSX.Element {
  const { value: table } = useRows(
    `SELECT id, name WHERE ${relation.pointsAt("$e")} ORDER BY id LIMIT ${MOST_LISTED}`,
    { e: entity },
    2,
  );
  return (
    <div class="holders">
      <span class="field-name">{printable(relation.name)}</span>
      <ul>
        {table?.rows().map(({ id, name }) => (
          <li key={(id as Entity).toString()}>
            <EntityLink entity={id as Entity} name={name} />
          </li>
        ))}
        {total > MOST_LISTED && (
          <li>
            <Link
              to={{
                tab: "entities",
                tree: undefined,
                with: undefined,
                search: `WHERE ${relation.pointsAt(`@${entity.toString()}`)}`,
              }}
            >
              all {count(total)}
            </Link>
          </li>
        )}
      </ul>
    </div>
  );
}

function ByRelation({ entity, relations }: { entity: Entity; relations: Relation[] }): JSX.Element {
  const counts = relations.map(
    (relation, i) => `(SELECT count(*) WHERE ${relation.pointsAt("$e")}) AS n${i}`,
  );
  const { value: table, error } = useRows(`SELECT ${counts.join(", ")}`, { e: entity }, 2);
  const totals = table?.columns.map((column) => Number(column.get(0))) ?? [];
  return (
    <div class="group" role="group" aria-label="Referred to by">
      <h3>Referred to by</h3>
      {error && <Problem message={error.message} />}
      {table && !totals.some(Boolean) && <p class="muted">No entity.</p>}
      {relations.map(
        (relation, i) =>
          (totals[i] ?? 0) > 0 && (
            <Holders key={relation.name} entity={entity} relation={relation} total={totals[i]!} />
          ),
      )}
    </div>
  );
}

/** The entities that point at this one. */
export function Referrers({ entity }: { entity: Entity }): JSX.Element | null {
  const { schema } = useWorld();
  const relations = useMemo(() => relationsOf(schema), [schema]);
  return relations.length > 0 ? <ByRelation entity={entity} relations={relations} /> : null;
}
