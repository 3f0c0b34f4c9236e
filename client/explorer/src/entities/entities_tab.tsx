import { quoteName, type Entity } from "orrery";
import { Presence } from "orrery/protocol";
import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { act } from "../state/actions.js";
import { amend, go, useParam } from "../state/link.js";
import { useWorld } from "../state/world.js";
import { schemasOf } from "../text/fields.js";
import { printable } from "../text/format.js";
import { Icon } from "../widgets/icon.js";
import { relationsOf } from "./relations.js";
import { isClauses, SearchResults } from "./search.js";
import { Tree } from "./tree.js";

/** The text, once it has stood for a moment. */
function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), 200);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}

export function EntitiesTab(): JSX.Element {
  const { world, schema, may } = useWorld();
  const [typed, having, tree] = [useParam("search") ?? "", useParam("with"), useParam("tree")];
  const search = useSettled(typed).trim();
  const types = schemasOf([...schema.kinds, ...schema.components]);
  const type = types.find(({ name }) => name === having);
  const relations = useMemo(() => relationsOf(schema), [schema]);
  const relation = relations.find(({ name }) => name === tree);

  // With what the list is narrowed to, so that it shows there.
  const spawn = async (): Promise<void> => {
    const required =
      type?.kind?.members
        .filter(({ presence }) => presence === Presence.REQUIRED)
        .map(({ component }) => component) ?? [];
    const names = (type ? [type.name, ...required] : []).map(quoteName);
    const { spawned } = await world.execute(
      `SPAWN ${names.join(", ")}${type?.options?.isotope ? "[0]" : ""}`,
    );
    go({ entity: (spawned.get(0) as Entity).toString() });
  };
  return (
    <div class="page">
      <div class="toolbar">
        <input
          type="search"
          class="search"
          aria-label="Search"
          placeholder="A name, a handle, or WHERE …"
          spellcheck={false}
          value={typed}
          onInput={(event) => amend({ search: event.currentTarget.value, tree: undefined })}
        />
        {!relation && !isClauses(search) && (
          <select
            aria-label="With component"
            value={type?.name ?? ""}
            onChange={(event) => amend({ with: event.currentTarget.value })}
          >
            <option value="">Any component</option>
            {types.map(({ name }) => (
              <option key={name} value={name}>
                {printable(name, 60)}
              </option>
            ))}
          </select>
        )}
        {relations.length > 0 && (
          <select
            aria-label="Arrange"
            value={relation?.name ?? ""}
            onChange={(event) =>
              go({ tree: event.currentTarget.value, open: undefined, search: undefined })
            }
          >
            <option value="">As a list</option>
            {relations.map(({ name }) => (
              <option key={name} value={name}>
                As a tree by {printable(name, 60)}
              </option>
            ))}
          </select>
        )}
        {may.write && (
          <button onClick={() => act(spawn)}>
            <Icon name="plus" /> Spawn
          </button>
        )}
      </div>
      {relation ? (
        <Tree key={relation.name} relation={relation} />
      ) : (
        <SearchResults search={search} component={type?.name} />
      )}
    </div>
  );
}
