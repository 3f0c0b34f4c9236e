import type { Entity } from "orrery";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { amend, useParam } from "../state/link.js";
import { useRows } from "../state/world.js";
import { count, printable } from "../text/format.js";
import { Icon } from "../widgets/icon.js";
import { Empty, Loading, Problem } from "../widgets/notices.js";
import { EntityLink } from "./entity_link.js";
import type { Relation } from "./relations.js";

const PAGE = 50;

interface LevelProps {
  relation: Relation;
  /** From a root down to the parent of this level. */
  path: readonly Entity[];
  /** For the top level: the condition that its entities meet. */
  top?: string;
  whenEmpty?: JSX.Element;
}

function Level({ relation, path, top, whenEmpty }: LevelProps): JSX.Element | null {
  const [limit, setLimit] = useState(PAGE);
  const open = useParam("open")?.split(",") ?? [];
  const parent = path.at(-1);
  const {
    value,
    previous: table,
    error,
  } = useRows(
    `SELECT id, name, (SELECT count(*) WHERE ${relation.pointsAt("outer.id")}) AS children
     WHERE ${top ?? relation.pointsAt("$parent")} ORDER BY name, id LIMIT ${limit}`,
    parent ? { parent } : {},
    2,
  );
  if (error) return <Problem message={error.message} />;
  if (!table) return parent ? null : <Loading what="the tree" />;
  if (table.length === 0) return whenEmpty ?? null;
  return (
    <ul class={parent ? "tree" : "tree card"}>
      {table.rows().map(({ id, name, children }) => {
        const [entity, handle] = [id as Entity, (id as Entity).toString()];
        const isCircle = path.some((above) => above.equals(entity));
        const isOpen = open.includes(handle) && !isCircle;
        const toggle = (): void =>
          amend({
            open: (isOpen ? open.filter((other) => other !== handle) : [...open, handle]).join(","),
          });
        return (
          <li key={handle}>
            <div class="node">
              {children !== 0n && !isCircle ? (
                <button
                  class="icon-button"
                  data-repeats
                  aria-expanded={isOpen}
                  aria-label={`Children of ${(name as string | null) ?? handle}`}
                  onClick={toggle}
                >
                  <Icon name="open" />
                </button>
              ) : (
                <span class="leaf" />
              )}
              <EntityLink entity={entity} name={name} />
              {children !== 0n && (
                <span class="chip">{isCircle ? "circle" : count(children as bigint)}</span>
              )}
            </div>
            {isOpen && <Level relation={relation} path={[...path, entity]} />}
          </li>
        );
      })}
      {table.length === (value ? limit : limit - PAGE) && (
        <li>
          <button class="plain more" onClick={() => setLimit(limit + PAGE)}>
            Show more
          </button>
        </li>
      )}
    </ul>
  );
}

/** Each entity under the one that it points at. Where all are in circles, there is no root, and any may be the top. */
export function Tree({ relation }: { relation: Relation }): JSX.Element {
  const isTarget = `EXISTS (SELECT id WHERE ${relation.pointsAt("outer.id")})`;
  const nothing = (
    <Empty title="Nothing is linked so">
      <p>
        No {printable(relation.name)} points at a living entity. Set one in the inspector, or choose
        another field.
      </p>
    </Empty>
  );
  return (
    <Level
      relation={relation}
      path={[]}
      top={`${relation.pointsNowhere} AND ${isTarget}`}
      whenEmpty={<Level relation={relation} path={[]} top={isTarget} whenEmpty={nothing} />}
    />
  );
}
