import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { Code } from "../editor/code.js";
import { amend, useParam } from "../state/link.js";
import { useWorld } from "../state/world.js";
import { count } from "../text/format.js";
import { Link } from "../widgets/link.js";
import { Empty, Section } from "../widgets/notices.js";
import { declarationsOf } from "./declarations.js";

const MOST_OF_GROUP = 200;

export function SchemaTab(): JSX.Element {
  const { schema, may } = useWorld();
  const find = useParam("find") ?? "";
  const all = useMemo(() => declarationsOf(schema), [schema]);
  const groups = all
    .map(({ title, declarations }) => ({
      title,
      declarations: declarations.filter(
        ({ text, name }) => name === find || text.toLowerCase().includes(find.toLowerCase()),
      ),
    }))
    .filter(({ declarations }) => declarations.length > 0);
  if (all.length === 0) {
    return (
      <div class="page">
        <Empty title="Nothing is declared yet">
          <p>
            {may.write ? (
              <>
                Begin with a component, in <Link to={{ tab: "statements" }}>Statements</Link>.
              </>
            ) : (
              "It shows here as soon as someone declares a component."
            )}
          </p>
        </Empty>
      </div>
    );
  }
  return (
    <div class="page">
      <input
        type="search"
        class="search"
        aria-label="Find in the schema"
        placeholder="Find in the schema"
        value={find}
        onInput={(event) => amend({ find: event.currentTarget.value })}
      />
      {groups.length === 0 && (
        <Empty title="Nothing has that text">
          <p>Try a part of a name.</p>
        </Empty>
      )}
      {groups.map(({ title, declarations }) => (
        <Section key={title} title={title}>
          <ul class="card declarations">
            {declarations.slice(0, MOST_OF_GROUP).map(({ name, text, isReplaceable }) => (
              <li key={name}>
                <Code text={text} />
                {may.write && isReplaceable && (
                  <Link to={{ tab: "statements", text, shown: undefined }} class="button plain">
                    Edit<span class="unseen"> {name}</span>
                  </Link>
                )}
              </li>
            ))}
          </ul>
          {declarations.length > MOST_OF_GROUP && (
            <p class="muted">
              Search to see the other {count(declarations.length - MOST_OF_GROUP)}.
            </p>
          )}
        </Section>
      ))}
    </div>
  );
}
