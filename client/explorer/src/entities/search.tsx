import { Entity, quoteName, type StatementParameters } from "orrery";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { usePart } from "../state/store.js";
import { useRows, useWorld } from "../state/world.js";
import { schemasOf } from "../text/fields.js";
import { count, counted, printable } from "../text/format.js";
import { Link } from "../widgets/link.js";
import { Empty, Loading, Problem } from "../widgets/notices.js";
import { EntityLink } from "./entity_link.js";

const PAGE = 100;
const MOST_COMPONENTS = 40;

export function isClauses(search: string): boolean {
  return /^(WITH|WITHOUT|WHERE)\s/i.test(search);
}

function clausesFor(search: string, component: string | undefined): [string, StatementParameters] {
  if (isClauses(search)) return [search, {}];
  const having = component === undefined ? "" : `WITH ${quoteName(component)}`;
  if (search === "") return [having, {}];
  const entity = Entity.parse(search.replace(/^@/, ""));
  if (entity) return [`${having} WHERE id = $e OR name = $text`, { e: entity, text: search }];
  return [`${having} WHERE strpos(lower(name), lower($text)) > 0`, { text: search }];
}

export function SearchResults({
  search,
  component,
}: {
  search: string;
  component: string | undefined;
}): JSX.Element {
  const { schema, stats, may } = useWorld();
  const [limit, setLimit] = useState(PAGE);
  const isEmpty = usePart(stats, ({ entities }) => entities?.alive === 0n);
  const [clauses, parameters] = clausesFor(search, component);
  const names = schemasOf([...schema.kinds, ...schema.components])
    .map(({ name }) => name)
    .slice(0, MOST_COMPONENTS);
  const items = ["id", "name", ...names.map((name, i) => `has(${quoteName(name)}) AS has${i}`)];
  const {
    value,
    previous: table,
    error,
  } = useRows(
    `SELECT ${items.join(", ")}\n${clauses}\nORDER BY name, id LIMIT ${limit}`,
    parameters,
    2,
  );
  const total = useRows(`SELECT count(id)\n${clauses}`, parameters, 2).previous?.item() as
    bigint | undefined;

  if (error) return <Problem message={error.message.replace(/^line 2: /, "")} />;
  if (!table) return <Loading what="the entities" />;
  if (table.length === 0 && isEmpty) {
    return (
      <Empty title="No entities yet">
        <p>
          {may.write ? (
            <>
              Spawn one here, or many in <Link to={{ tab: "statements" }}>Statements</Link>.
            </>
          ) : (
            "They show here as soon as someone spawns them."
          )}
        </p>
      </Empty>
    );
  }
  if (table.length === 0) {
    return (
      <Empty title="No entity matches">
        <p>
          Search by a part of a name, by a handle such as <code>0v1</code>, or by clauses that begin
          with <code>WITH</code> or <code>WHERE</code>.
        </p>
      </Empty>
    );
  }
  return (
    <>
      <p class="muted">
        {total !== undefined &&
          (total > table.length ? `The first ${count(table.length)} of ` : "") +
            counted(total, "entity", "entities")}
        &nbsp;
      </p>
      <ul class="card entity-list" aria-label="Entities">
        {table.rows().map((row) => (
          <li key={(row.id as Entity).toString()}>
            <EntityLink entity={row.id as Entity} name={row.name} />
            <span class="chips">
              {names.map(
                (name, i) =>
                  row[`has${i}`] === true && (
                    <span key={name} class="chip">
                      {printable(name, 40)}
                    </span>
                  ),
              )}
            </span>
          </li>
        ))}
      </ul>
      {table.length === (value ? limit : limit - PAGE) && (
        <button class="plain more" onClick={() => setLimit(limit + PAGE)}>
          Show more
        </button>
      )}
    </>
  );
}
