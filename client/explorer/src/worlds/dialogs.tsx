import type { Client } from "orrery";
import type { WorldInfo } from "orrery/protocol";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Changes } from "../state/link.js";
import { worlds } from "../state/session.js";
import { counted } from "../text/format.js";
import { Dialog, type Answers } from "../widgets/dialog.js";
import { EXAMPLES, type Example } from "./examples.js";

export interface DialogProps {
  client: Client;
  onClose: () => void;
}

function freeName(wanted: string): string {
  const taken = new Set(worlds.value?.map((info) => info.name));
  let name = wanted;
  for (let number = 2; taken.has(name); number++) name = `${wanted}-${number}`;
  return name;
}

function seedIn(answers: Answers): bigint | undefined {
  const text = answers.text("seed");
  if (!/^\d*$/.test(text)) throw new Error("a seed is a whole number, from 0");
  return text === "" ? undefined : BigInt(text);
}

function NameAndSeed({ name, seedHint }: { name: string; seedHint?: string }): JSX.Element {
  const [typed, setTyped] = useState<string>();
  return (
    <div class="pair">
      <label>
        Name
        <input
          name="name"
          required
          autocomplete="off"
          spellcheck={false}
          value={typed ?? name}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
      </label>
      {seedHint !== undefined && (
        <label>
          Seed
          <input name="seed" inputMode="numeric" autocomplete="off" placeholder={seedHint} />
        </label>
      )}
    </div>
  );
}

export function CreateDialog({ client, onClose }: DialogProps): JSX.Element {
  const [example, setExample] = useState<Example>();
  const create = async (answers: Answers): Promise<Changes> => {
    const world = await client.create(answers.text("name"), { seed: seedIn(answers) });
    try {
      if (example) await world.execute(example.statements);
    } catch (error) {
      await client.drop(world.name, { epoch: world.epoch });
      throw error;
    }
    return example
      ? { world: world.name, rate: String(example.rate), dt: String(example.dt) }
      : { world: world.name, tab: "statements" };
  };
  return (
    <Dialog title="New world" verb="Create" onSubmit={create} onClose={onClose}>
      <fieldset class="choices">
        <legend>Start from</legend>
        {[undefined, ...EXAMPLES].map((choice) => (
          <label key={choice?.name}>
            <input
              type="radio"
              name="example"
              checked={choice === example}
              onChange={() => setExample(choice)}
            />
            <span>
              <strong>{choice?.name ?? "nothing"}</strong>
              <small>{choice?.summary ?? "An empty world"}</small>
            </span>
          </label>
        ))}
      </fieldset>
      <NameAndSeed name={freeName(example?.name ?? "world")} seedHint="0" />
    </Dialog>
  );
}

export function ForkDialog({ client, onClose, of }: DialogProps & { of: WorldInfo }): JSX.Element {
  const fork = async (answers: Answers): Promise<Changes> => {
    return {
      world: (await client.fork(of.name, answers.text("name"), { seed: seedIn(answers) })).name,
    };
  };
  return (
    <Dialog title={`Fork ${of.name}`} verb="Fork" onSubmit={fork} onClose={onClose}>
      <p class="muted">
        The copy starts paused. Without a seed of its own, it draws the same random numbers.
      </p>
      <NameAndSeed name={freeName(`${of.name.slice(0, 55)}-fork`)} seedHint="the same" />
    </Dialog>
  );
}

export function RestoreDialog({ client, onClose }: DialogProps): JSX.Element {
  const restore = async (answers: Answers): Promise<Changes> => {
    const bytes = new Uint8Array(await answers.file("backup").arrayBuffer());
    return { world: (await client.restore(answers.text("name"), bytes)).name };
  };
  return (
    <Dialog title="Restore a backup" verb="Restore" onSubmit={restore} onClose={onClose}>
      <label>
        File
        <input name="backup" type="file" required />
      </label>
      <NameAndSeed name={freeName("restored")} />
    </Dialog>
  );
}

export function DropDialog({ client, onClose, of }: DialogProps & { of: WorldInfo }): JSX.Element {
  return (
    <Dialog
      title={`Drop ${of.name}?`}
      verb="Drop for good"
      destroys
      onSubmit={() => client.drop(of.name, { epoch: of.header?.epoch })}
      onClose={onClose}
    >
      <p>
        This destroys the world
        {of.fault ? "" : `, with its ${counted(of.entities, "entity", "entities")}`}. Only a backup
        can bring it back.
      </p>
    </Dialog>
  );
}
