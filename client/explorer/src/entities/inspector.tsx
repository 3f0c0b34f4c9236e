import { OrreryError, quoteName, type Entity, type EntityData, type Row } from "orrery";
import type { JSX } from "preact";
import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { act, expectOnline } from "../state/actions.js";
import { go } from "../state/link.js";
import { publishEach, useLive, type Producer } from "../state/live.js";
import { useWorld } from "../state/world.js";
import { componentNamed, schemasOf } from "../text/fields.js";
import { counted, printable } from "../text/format.js";
import { Dialog } from "../widgets/dialog.js";
import { Icon, IconButton } from "../widgets/icon.js";
import { Loading, Problem } from "../widgets/notices.js";
import { TextInput } from "../widgets/text_input.js";
import { FieldEditor } from "./field_editor.js";
import { Referrers } from "./referrers.js";

function Component({
  entity,
  name,
  fields,
}: {
  entity: Entity;
  name: string;
  fields: Row;
}): JSX.Element {
  const { world, schema, may } = useWorld();
  const found = componentNamed(schema, name);
  const remove = (): void =>
    act(() => world.execute(`REMOVE ${found?.spelled} FROM $e`, { e: entity }));
  return (
    <div class="group" role="group" aria-label={name}>
      <div class="section-head">
        <h3>
          {printable(name)}{" "}
          {found?.type.fields.length === 0 && (
            <span class="chip">{found.type.kind ? "kind" : "tag"}</span>
          )}
        </h3>
        {may.write && found && !found.type.kind && (
          <IconButton icon="minus" label={`Remove ${name}`} onClick={remove} />
        )}
      </div>
      {found?.type.fields.map(
        (field) =>
          Object.hasOwn(fields, field.name) && (
            <FieldEditor
              key={field.name}
              owner={found.spelled}
              entity={entity}
              field={field}
              value={fields[field.name] ?? null}
            />
          ),
      )}
    </div>
  );
}

function AddComponent({ entity, components }: EntityData): JSX.Element | null {
  const { world, schema } = useWorld();
  const [chosen, choose] = useState("");
  const kind = schemasOf(schema.kinds).find(({ name }) => components.has(name))?.kind;
  const mayHave = (name: string): boolean =>
    kind?.members.some(({ component }) => component === name) ?? true;
  const lacking = schemasOf(schema.components).filter(
    ({ name }) => !components.has(name) && mayHave(name),
  );
  const type = lacking.find(({ name }) => name === chosen);
  if (lacking.length === 0) return null;
  return (
    <form
      class="row"
      onSubmit={(event) => {
        event.preventDefault();
        const discriminant = event.currentTarget.querySelector("input")?.valueAsNumber;
        act(() =>
          world.execute(
            `ADD ${quoteName(chosen)}${discriminant === undefined ? "" : `[${discriminant}]`} TO $e`,
            { e: entity },
          ),
        );
      }}
    >
      <select
        aria-label="Component to add"
        required
        value={type?.name ?? ""}
        onChange={(event) => choose(event.currentTarget.value)}
      >
        <option value="">Add a component…</option>
        {lacking.map(({ name }) => (
          <option key={name} value={name}>
            {printable(name)}
          </option>
        ))}
      </select>
      {type?.options?.isotope && (
        <input type="number" aria-label="Discriminant" min={0} defaultValue="0" required />
      )}
      <button>Add</button>
    </form>
  );
}

function Destroy({ entity }: { entity: Entity }): JSX.Element {
  const { world } = useWorld();
  const [cascaded, setCascaded] = useState<number>();
  const ask = async (): Promise<void> =>
    setCascaded((await world.execute("DESTROY $e", { e: entity }, { dryRun: true })).cascaded);
  return (
    <>
      <button class="plain danger" onClick={() => act(ask)}>
        <Icon name="trash" /> Destroy
      </button>
      {cascaded !== undefined && (
        <Dialog
          title={`Destroy ${entity.toString()}?`}
          verb="Destroy"
          destroys
          onSubmit={async () => void (await world.execute("DESTROY $e", { e: entity }))}
          onClose={() => setCascaded(undefined)}
        >
          <p>
            {cascaded > 0 &&
              `A cascade takes ${counted(cascaded, "other entity", "other entities")} along. `}
            This can't be undone.
          </p>
        </Dialog>
      )}
    </>
  );
}

function Contents({ data }: { data: EntityData }): JSX.Element {
  const { world, may } = useWorld();
  const { entity, name, components } = data;
  const rename = (typed: string): Promise<unknown> => {
    expectOnline();
    return world.execute("UPDATE name = nullif($name, '') WHERE id = $e", {
      e: entity,
      name: typed,
    });
  };
  return (
    <>
      {may.write && (
        <div class="field">
          <span class="field-name">name</span>
          <TextInput label="Name" text={name ?? ""} placeholder="none" onCommit={rename} />
        </div>
      )}
      {components.size === 0 && <p class="muted">It has no components.</p>}
      {[...components].map(([name, fields]) => (
        <Component key={name} entity={entity} name={name} fields={fields} />
      ))}
      <Referrers entity={entity} />
      {may.write && (
        <div class="group">
          <AddComponent {...data} />
          <Destroy entity={entity} />
        </div>
      )}
    </>
  );
}

export function Inspector({ entity }: { entity: Entity }): JSX.Element {
  const { world } = useWorld();
  const { value: data, error } = useLive(
    useCallback<Producer<EntityData>>(
      (signal, publish) => publishEach(world.followEntity(entity, { signal }), publish),
      [world, entity],
    ),
  );

  // The focus comes here with each entity, and goes back when the inspector closes.
  const panel = useRef<HTMLElement>(null);
  const opener = useRef<Element | null>(null);
  useEffect(() => {
    if (
      !panel.current?.contains(document.activeElement) &&
      document.activeElement !== document.body
    )
      opener.current = document.activeElement;
    panel.current?.focus();
  }, [entity]);
  const close = (): void => {
    (opener.current as HTMLElement | null)?.focus();
    go({ entity: undefined });
  };

  const isGone = error instanceof OrreryError && error.reason === "ENTITY_NOT_FOUND";
  return (
    <section
      class="section inspector"
      aria-label="Inspector"
      tabIndex={-1}
      ref={panel}
      onKeyDown={({ key, target }) =>
        key === "Escape" && !(target as Element).closest("dialog") && close()
      }
    >
      <div class="section-head">
        <h2>
          {data?.name ? <bdi>{printable(data.name, 80)}</bdi> : "Entity"}{" "}
          <span class="handle muted">{entity.toString()}</span>
        </h2>
        <IconButton icon="close" label="Close the inspector" onClick={close} />
      </div>
      {isGone && (
        <p class="muted">
          This entity doesn't exist, or was destroyed. Choose another in the view or the list.
        </p>
      )}
      {error && !isGone && <Problem message={error.message} />}
      {data ? (
        <Contents key={entity.toString()} data={data} />
      ) : (
        !error && <Loading what="the entity" />
      )}
    </section>
  );
}
