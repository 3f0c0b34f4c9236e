import { Entity, type Value } from "orrery";
import type { Field } from "orrery/protocol";
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { expectOnline } from "../state/actions.js";
import { useWorld } from "../state/world.js";
import { quoteField, scalarOf, subscriptsOf } from "../text/fields.js";
import { cellText, count, plainText, printable } from "../text/format.js";
import { parseElement } from "../text/parse.js";
import { IconButton } from "../widgets/icon.js";
import { TextInput } from "../widgets/text_input.js";
import { Toggle } from "../widgets/toggle.js";
import { LiveEntityLink } from "./entity_link.js";

const MOST_ELEMENTS = 16;
const LONGEST_EDITED = 10_000;

interface ElementProps {
  path: string;
  scalar: string;
  value: Value;
  /** Missing where the token may not write. */
  write?: (value: Value) => Promise<unknown>;
}

function Target({ path, value, write }: ElementProps): JSX.Element {
  const { world } = useWorld();
  const [isEditing, setEditing] = useState(false);
  const frame = useRef<HTMLSpanElement>(null);
  useLayoutEffect(() => frame.current?.querySelector("input")?.select(), [isEditing]);
  const point = async (typed: string): Promise<unknown> => {
    const text = typed.trim().replace(/^@/, "");
    return write?.(text === "" ? null : (Entity.parse(text) ?? (await world.get(text)).entity));
  };
  return (
    <span class="target" ref={frame}>
      {isEditing ? (
        <TextInput
          label={path}
          text={value?.toString() ?? ""}
          placeholder="a name, a handle or nothing"
          onCommit={point}
          onDone={() => setEditing(false)}
        />
      ) : (
        <>
          {value instanceof Entity ? (
            <LiveEntityLink entity={value} />
          ) : (
            <span class="null">null</span>
          )}
          {write && (
            <IconButton icon="edit" label={`Change ${path}`} onClick={() => setEditing(true)} />
          )}
        </>
      )}
    </span>
  );
}

function ElementEditor(props: ElementProps): JSX.Element {
  const { path, scalar, value, write } = props;
  if (scalar === "entity") return <Target {...props} />;
  const isLong =
    (typeof value === "string" || value instanceof Uint8Array) && value.length > LONGEST_EDITED;
  // An input would turn a carriage return into a line feed.
  if (!write || isLong || (typeof value === "string" && value.includes("\r")))
    return <bdi class="value">{cellText(value, scalar)}</bdi>;
  if (scalar === "bool") return <Toggle label={path} isOn={value === true} write={write} />;
  return (
    <TextInput
      label={path}
      text={plainText(value, scalar)}
      multiline={scalar === "string"}
      onCommit={(typed) => write(parseElement(typed, scalar))}
    />
  );
}

interface Props {
  /** The component or the resource, as a statement spells it. */
  owner: string;
  /** For a component. */
  entity?: Entity;
  field: Field;
  value: Value;
  children?: ComponentChildren;
}

/** One field, with an input for each element. */
export function FieldEditor({ owner, entity, field, value, children }: Props): JSX.Element {
  const { world, may } = useWorld();
  const elements = Array.isArray(value) ? value : [value];
  const writerOf = (path: string) => (value: Value) => {
    expectOnline();
    return entity
      ? world.execute(`UPDATE $e->${path} = $value`, { e: entity, value })
      : world.execute(`UPDATE ${path} = $value`, { value });
  };
  return (
    <>
      {subscriptsOf(field, MOST_ELEMENTS).map((subscript, index) => {
        const path = `${owner}.${quoteField(field.name)}${subscript}`;
        return (
          <div key={path} class="field">
            <span class="field-name" title={`${field.name} ${field.type}`}>
              {printable(field.name) + subscript}
            </span>
            <ElementEditor
              path={path}
              scalar={scalarOf(field.type)}
              value={elements[index] ?? null}
              write={may.write ? writerOf(path) : undefined}
            />
            {children}
          </div>
        );
      })}
      {elements.length > MOST_ELEMENTS && (
        <p class="muted">
          A query shows the other {count(elements.length - MOST_ELEMENTS)} elements.
        </p>
      )}
    </>
  );
}
