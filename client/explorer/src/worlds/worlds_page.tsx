import type { Client } from "orrery";
import { Role, type WorldInfo } from "orrery/protocol";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { act } from "../state/actions.js";
import { mayCreate, nodes, roleOn, worlds } from "../state/session.js";
import { useStore } from "../state/store.js";
import { byteSize, count } from "../text/format.js";
import { DataTable } from "../widgets/data_table.js";
import { download } from "../widgets/download.js";
import { Icon } from "../widgets/icon.js";
import { Link } from "../widgets/link.js";
import { Empty, Loading } from "../widgets/notices.js";
import { CreateDialog, DropDialog, ForkDialog, RestoreDialog } from "./dialogs.js";
import { MoveDialog, NodesTable, StandbyOf } from "./nodes.js";

type Asked = { to: "create" | "restore" } | { to: "fork" | "move" | "drop"; of: WorldInfo };

function BackupButton({ client, name }: { client: Client; name: string }): JSX.Element {
  const [busy, setBusy] = useState(false);
  const backUp = async (): Promise<void> => {
    setBusy(true);
    try {
      download(
        `${name}.orrery`,
        new Blob((await (await client.open(name)).backup()) as BlobPart[]),
      );
    } finally {
      setBusy(false);
    }
  };
  return (
    <button
      class="plain"
      aria-label={`Back up ${name}`}
      aria-busy={busy}
      onClick={() => busy || act(backUp)}
    >
      {busy ? "Saving…" : "Back up"}
    </button>
  );
}

function State({ info }: { info: WorldInfo }): JSX.Element {
  if (info.fault) return <span class="failure">{info.fault}</span>;
  return (
    <span class={info.running ? "state running" : "state"}>
      {info.running ? "running" : "paused"}
    </span>
  );
}

export function WorldsPage({ client }: { client: Client }): JSX.Element {
  const list = useStore(worlds);
  const nodeCount = useStore(nodes).length;
  const [asked, ask] = useState<Asked>();
  const dialog = { client, onClose: () => ask(undefined) };
  const creates = mayCreate(client);

  const actions = (info: WorldInfo): JSX.Element => (
    <>
      {creates && !info.fault && (
        <button
          class="plain"
          aria-label={`Fork ${info.name}`}
          onClick={() => ask({ to: "fork", of: info })}
        >
          Fork
        </button>
      )}
      {!info.fault && <BackupButton client={client} name={info.name} />}
      {nodeCount > 1 && roleOn(client, info.name) === Role.ADMIN && (
        <button
          class="plain"
          aria-label={`Move ${info.name}`}
          onClick={() => ask({ to: "move", of: info })}
        >
          Move
        </button>
      )}
      {roleOn(client, info.name) === Role.ADMIN && (
        <button
          class="plain danger"
          aria-label={`Drop ${info.name}`}
          onClick={() => ask({ to: "drop", of: info })}
        >
          Drop
        </button>
      )}
    </>
  );
  return (
    <main class="page">
      <div class="page-head">
        <h1>Worlds</h1>
        {list !== undefined && list.length > 1 && (
          <Link to={{ page: "compare" }} anew class="button">
            Compare
          </Link>
        )}
        {creates && <button onClick={() => ask({ to: "restore" })}>Restore</button>}
        {creates && (
          <button class="primary" onClick={() => ask({ to: "create" })}>
            <Icon name="plus" /> New world
          </button>
        )}
      </div>
      {list === undefined && <Loading what="the worlds" />}
      {list?.length === 0 && (
        <Empty title="No worlds">
          <p>
            {creates
              ? "Make one with New world, empty or from an example."
              : "This token may read none of the server's worlds. Sign out, and use another."}
          </p>
        </Empty>
      )}
      {list !== undefined && list.length > 0 && (
        <DataTable
          label="Worlds"
          rows={list}
          keyOf={(info) => info.name}
          columns={[
            {
              title: "Name",
              class: "name",
              cell: ({ name }) => (
                <Link to={{ world: name }} anew>
                  {name}
                </Link>
              ),
            },
            { title: "State", cell: (info) => <State info={info} /> },
            nodeCount > 0 && { title: "Node", cell: (info) => info.node },
            nodeCount > 0 && {
              title: "Standby",
              class: "wide",
              cell: (info) => <StandbyOf info={info} />,
            },
            {
              title: "Entities",
              class: nodeCount > 0 ? "number wide" : "number",
              cell: (info) => count(info.entities),
            },
            { title: "Tick", class: "number wide", cell: (info) => count(info.tick) },
            { title: "Memory", class: "number wide", cell: (info) => byteSize(info.bytes) },
            { title: "Seed", class: "number wide", cell: (info) => String(info.seed) },
            { title: "Actions", class: "actions", cell: actions },
          ]}
        />
      )}
      {creates && list?.length === 1 && list[0]?.entities === 0n && (
        <p class="muted">Nothing lives here yet. New world has examples to start from.</p>
      )}
      {nodeCount > 0 && list !== undefined && <NodesTable worlds={list} />}
      {asked?.to === "create" && <CreateDialog {...dialog} />}
      {asked?.to === "restore" && <RestoreDialog {...dialog} />}
      {asked?.to === "fork" && <ForkDialog {...dialog} of={asked.of} />}
      {asked?.to === "move" && <MoveDialog {...dialog} of={asked.of} />}
      {asked?.to === "drop" && <DropDialog {...dialog} of={asked.of} />}
    </main>
  );
}
