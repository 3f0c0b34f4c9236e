import type { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import { quoteName } from "orrery";
import type { RoutineInfo, WorldSchema, Schema } from "orrery/protocol";
import { quoteField, schemasOf } from "../text/fields.js";
import { tokensOf } from "./tokens.js";
import { BUILT_IN_VALUES, FUNCTIONS, KEYWORDS, TYPES } from "./words.js";

const NAME = String.raw`("(?:[^"]|"")*"|[\w\u0080-\uffff]+)(?:\[[^\]]*\])?`;
// After `Position.`, `Position?.` or `Body.at.`; and where a field goes in `Position {x: 1, `.
const AFTER_DOT = new RegExp(`${NAME}\\??\\.([\\w.]*)$`);
const IN_BRACES = new RegExp(`${NAME}\\s*\\{(?:[^{}]*,)?\\s*([\\w.]*)$`);

function typesOf(schema: WorldSchema): [Schema, string][] {
  const sorts = {
    component: schema.components,
    resource: schema.resources,
    kind: schema.kinds,
    event: schema.events,
  };
  return Object.entries(sorts).flatMap(([sort, infos]) =>
    schemasOf(infos).map((type): [Schema, string] => [type, sort]),
  );
}

function routine({ name, arguments: args }: RoutineInfo): Completion {
  return {
    label: name,
    apply: `${quoteName(name)}(`,
    detail: `(${args.map((arg) => `$${arg.name} ${arg.type}`).join(", ")})`,
    boost: 1,
  };
}

function fieldsBefore(
  before: string,
  schema: WorldSchema,
): { typed: string; options: Completion[] } | undefined {
  for (const pattern of [AFTER_DOT, IN_BRACES]) {
    const [, name, typed = ""] = pattern.exec(before.replace(/\bouter\./g, " ")) ?? [];
    const [type] =
      typesOf(schema).find(([type]) => [type.name, quoteName(type.name)].includes(name ?? "")) ??
      [];
    if (type)
      return {
        typed,
        options: type.fields.map((field) => ({
          label: field.name,
          apply: quoteField(field.name),
          detail: field.type,
        })),
      };
  }
  return undefined;
}

export function complete(
  { state, pos, explicit }: CompletionContext,
  schema: WorldSchema,
): CompletionResult | null {
  const last = [...tokensOf(state.sliceDoc(0, pos))].at(-1);
  if (last && ["comment", "string", "number"].includes(last.kind)) return null;
  const before = state.sliceDoc(Math.max(0, pos - 300), pos);
  const fields = fieldsBefore(before, schema);
  if (fields) return { from: pos - fields.typed.length, options: fields.options };

  const typed = /[$@]?[\w\u0080-\uffff]*$/.exec(before)![0];
  const from = pos - typed.length;
  if (typed.startsWith("@")) return null;
  if (typed.startsWith("$"))
    return {
      from,
      options: [...new Set(state.sliceDoc(0, from).match(/\$\w+/g))].map((label) => ({ label })),
    };
  if (/\bCALL\s+\w*$/i.test(before))
    return { from, options: [...schema.procedures, ...schema.queries].map(routine) };
  if (typed === "" && !explicit) return null;
  const options: Completion[] = [
    ...typesOf(schema).map(([{ name }, detail]) => ({
      label: name,
      apply: quoteName(name),
      detail,
      boost: 2,
    })),
    ...schema.functions.map(routine),
    ...schema.systems.map(({ name }) => ({
      label: name,
      apply: quoteName(name),
      detail: "system",
    })),
    ...FUNCTIONS.map((label) => ({ label, apply: `${label}(`, detail: "function" })),
    ...[...KEYWORDS, ...TYPES, ...BUILT_IN_VALUES].map((label) => ({ label })),
  ];
  return { from, options, validFor: /^\w+$/ };
}
