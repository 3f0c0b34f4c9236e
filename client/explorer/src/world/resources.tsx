import { decodeValue, quoteName, type Value } from "orrery";
import type { Field, Schema } from "orrery/protocol";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { FieldEditor } from "../entities/field_editor.js";
import { act } from "../state/actions.js";
import { useRows, useWorld } from "../state/world.js";
import { isNumeric, quoteField, schemasOf } from "../text/fields.js";
import { niceAbove, printable, rounded } from "../text/format.js";
import { Problem, Section } from "../widgets/notices.js";

interface Range {
  min: number;
  max: number;
  step: number;
}

/** From 0 to a few times the value, but no further than 1 for what looks like a share. */
function rangeAround(value: number, type: string): Range {
  const size = Math.abs(value);
  const isFloat = type.startsWith("f");
  const bits = Number(type.slice(1)) - (type.startsWith("i") ? 1 : 0);
  const max = isFloat
    ? size < 1
      ? Math.min(1, niceAbove(3 * size || 1))
      : niceAbove(3 * size)
    : Math.min(niceAbove(Math.max(10, 3 * size)), 2 ** bits - 1);
  return { min: value < 0 ? -max : 0, max, step: isFloat ? niceAbove(max / 200) : 1 };
}

function Slider({
  path,
  field,
  value,
}: {
  path: string;
  field: Field;
  value: number;
}): JSX.Element {
  const { world } = useWorld();
  const [held, setHeld] = useState<number>();
  const [isPressed, setPressed] = useState(false);
  // The range holds still under a hand. Otherwise it is the first one, unless the value has left that.
  const [first] = useState(() =>
    rangeAround(Number(decodeValue(field.defaultValue)) || value, field.type),
  );
  const latest = useRef(first);
  if (held === undefined && !isPressed)
    latest.current =
      [first, latest.current].find(({ min, max }) => value >= min && value <= max) ??
      rangeAround(value, field.type);
  const range = latest.current;

  // One write is under way at a time, and the latest place of the thumb goes next.
  const writer = useRef<{ next?: number; busy?: boolean }>({}).current;
  useEffect(() => {
    if (held === undefined) return undefined;
    const release = setTimeout(() => setHeld(undefined), 400);
    return () => clearTimeout(release);
  }, [held]);
  const drain = async (): Promise<void> => {
    writer.busy = true;
    try {
      for (let next; (next = writer.next) !== undefined;) {
        writer.next = undefined;
        await world.execute(`UPDATE ${path} = $value`, { value: next });
      }
    } finally {
      writer.busy = false;
    }
  };
  const slide = (to: number): void => {
    setHeld((writer.next = to));
    if (!writer.busy) act(drain);
  };
  return (
    <span class="slider">
      <small aria-hidden="true">{rounded(range.min)}</small>
      <input
        type="range"
        aria-label={`${path} slider`}
        {...range}
        onPointerDown={() => setPressed(true)}
        onPointerUp={() => setPressed(false)}
        onBlur={() => setPressed(false)}
        value={held ?? value}
        onInput={(event) => slide(event.currentTarget.valueAsNumber)}
      />
      <small aria-hidden="true">{rounded(range.max)}</small>
    </span>
  );
}

function Resource({ type }: { type: Schema }): JSX.Element {
  const { may } = useWorld();
  const owner = quoteName(type.name);
  const items = type.fields.map(({ name }) => `${owner}.${quoteField(name)} AS ${quoteName(name)}`);
  const { previous: table, error } = useRows(`SELECT ${items.join(", ")}`, {}, 20);
  const slides = (field: Field, value: Value): boolean =>
    may.write &&
    isNumeric(field.type) &&
    Math.abs(Number(value)) < 1e15 &&
    Math.abs(Number(decodeValue(field.defaultValue))) < 1e15;
  return (
    <div class="group">
      <h3>{printable(type.name)}</h3>
      {error && <Problem message={error.message} />}
      {type.fields.map((field) => {
        const value = table?.columns.find(({ name }) => name === field.name)?.get(0);
        if (value === undefined) return null;
        return (
          <FieldEditor
            key={`${field.name} ${field.type}`}
            owner={owner}
            field={field}
            value={value}
          >
            {slides(field, value) && (
              <Slider
                path={`${owner}.${quoteField(field.name)}`}
                field={field}
                value={Number(value)}
              />
            )}
          </FieldEditor>
        );
      })}
    </div>
  );
}

const MOST_RESOURCES = 50;

export function Resources(): JSX.Element {
  const types = schemasOf(useWorld().schema.resources).filter((type) => type.fields.length > 0);
  return (
    <Section title="Resources">
      {types.length === 0 && (
        <p class="muted">
          None. Put a model's parameters in a <code>CREATE RESOURCE</code>, and each shows here.
        </p>
      )}
      {types.slice(0, MOST_RESOURCES).map((type) => (
        <Resource key={type.name} type={type} />
      ))}
      {types.length > MOST_RESOURCES && (
        <p class="muted">These are the first {MOST_RESOURCES}. Statements reach the others.</p>
      )}
    </Section>
  );
}
