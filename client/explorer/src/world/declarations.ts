// A schema as the statements that would declare it.

import { decodeValue, quoteName, type Value } from "orrery";
import {
  OnDestroy,
  OnError,
  Presence,
  ComponentStorage,
  Trigger,
  type Field,
  type RoutineInfo,
  type WorldSchema,
  type SystemInfo,
  type Schema,
  type WireValue,
} from "orrery/protocol";
import { quoteField, scalarOf, schemasOf } from "../text/fields.js";
import { literal } from "../text/format.js";

export interface Declaration {
  readonly name: string;
  readonly text: string;
  /** Whether running `text` again changes what it declares. */
  readonly isReplaceable?: boolean;
}

function words(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(" ");
}

function listed(items: string[]): string {
  const line = `(${items.join(", ")})`;
  return line.length <= 64 ? line : `(\n  ${items.join(",\n  ")}\n)`;
}

function isZero(value: Value): boolean {
  return Array.isArray(value)
    ? value.every(isZero)
    : value === null || value === "" || value === false || value === 0 || value === 0n;
}

function fieldText({ name, type, reference, defaultValue }: Field): string {
  const value = decodeValue(defaultValue);
  if (!reference)
    return words(quoteField(name), type, !isZero(value) && `= ${literal(value, scalarOf(type))}`);
  const ref = reference.kind ? `ref<${quoteName(reference.kind)}>` : "ref";
  const { acyclic, onDestroy } = reference;
  return words(
    quoteField(name),
    type.replace("entity", () => ref),
    acyclic && "ACYCLIC",
    onDestroy !== OnDestroy.RESTRICT && `ON DESTROY ${OnDestroy[onDestroy]}`,
  );
}

function typeText(
  sort: string,
  { name, fields, options, indexes, checks }: Schema,
  more = "",
): Declaration {
  const head = words(
    `CREATE ${sort} ${quoteName(name)}`,
    fields.length > 0 && listed(fields.map(fieldText)),
    options &&
      options.storage !== ComponentStorage.TABLE &&
      `STORAGE ${ComponentStorage[options.storage].toLowerCase()}`,
    options?.tracked && "TRACKED",
    options?.finalizer && "FINALIZER",
    options?.isotope && "ISOTOPE",
    more,
  );
  const lines = [
    head,
    ...indexes.map((index) =>
      words(
        "CREATE",
        index.unique && "UNIQUE",
        `INDEX ${quoteName(index.name)} ON ${quoteName(name)}`,
        listed(index.fields.map(quoteField)),
      ),
    ),
    ...checks.map(
      (check) =>
        `ALTER COMPONENT ${quoteName(name)} ADD CONSTRAINT ${quoteName(check.name)} CHECK (${check.condition})`,
    ),
  ];
  return { name, text: `${lines.join(";\n")};` };
}

function kindText({ name, kind }: Schema): Declaration {
  const members = (kind?.members ?? []).map(({ component, presence, initializer }) =>
    words(
      presence !== Presence.REQUIRED && Presence[presence],
      quoteName(component),
      initializer && `{${initializer}}`,
    ),
  );
  return { name, text: `CREATE KIND ${quoteName(name)} ${listed(members)};` };
}

/** The values that a body has captured, as they were when it was created. */
function captured(parameters: Record<string, WireValue>): string {
  const lets = Object.entries(parameters).map(
    ([name, wire]) =>
      `LET $${quoteName(name)}${wire.kind.case === "f32Value" ? " f32" : ""} = ${literal(decodeValue(wire))};\n`,
  );
  return lets.sort().join("");
}

function systemText({ name, statements, parameters, options }: SystemInfo): Declaration {
  const every = options && options.every > 1n && `EVERY ${options.every} TICKS`;
  const text = words(
    `CREATE OR REPLACE SYSTEM ${quoteName(name)}`,
    every,
    options?.onError === OnError.SKIP && "ON ERROR SKIP",
    options?.enabled === false && "DISABLE",
    `{${statements}}`,
  );
  return { name, text: `${captured(parameters)}${text};`, isReplaceable: true };
}

function routineText(
  sort: string,
  { name, arguments: args, body, parameters, trigger, granted }: RoutineInfo,
): Declaration {
  const text = words(
    `CREATE OR REPLACE ${sort} ${quoteName(name)}${listed(args.map(({ name, type }) => `$${quoteName(name)} ${type}`))}`,
    trigger !== Trigger.NONE && `ON ${Trigger[trigger]}`,
    sort === "PROCEDURE" ? `{${body}}` : `AS ${body}`,
  );
  return {
    name,
    text: `${captured(parameters)}${text};${granted ? `\nGRANT ${quoteName(name)} TO PLAYERS;` : ""}`,
    isReplaceable: true,
  };
}

export function declarationsOf(
  schema: WorldSchema,
): { title: string; declarations: Declaration[] }[] {
  const groups = {
    Components: schemasOf(schema.components).map((type) => typeText("COMPONENT", type)),
    Resources: schemasOf(schema.resources).map((type) => typeText("RESOURCE", type)),
    Kinds: schemasOf(schema.kinds).map(kindText),
    Events: schema.events.flatMap(({ schema, keep }) =>
      schema ? typeText("EVENT", schema, `KEEP ${keep}`) : [],
    ),
    Systems: schema.systems.map(systemText),
    Functions: schema.functions.map((routine) => routineText("FUNCTION", routine)),
    Procedures: schema.procedures.map((routine) => routineText("PROCEDURE", routine)),
    Queries: schema.queries.map((routine) => routineText("QUERY", routine)),
    Settings: schema.randomPerSystem
      ? [{ name: "random", text: "ALTER WORLD RANDOM PER SYSTEM;" }]
      : [],
  };
  return Object.entries(groups).flatMap(([title, declarations]) =>
    declarations.length > 0 ? { title, declarations } : [],
  );
}
