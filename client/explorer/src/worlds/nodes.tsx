import type { NodeInfo, WorldInfo } from "orrery/protocol";
import type { JSX } from "preact";
import { nodes } from "../state/session.js";
import { useStore } from "../state/store.js";
import { count, counted } from "../text/format.js";
import { DataTable } from "../widgets/data_table.js";
import { Dialog } from "../widgets/dialog.js";
import type { DialogProps } from "./dialogs.js";

export function StandbyOf({ info }: { info: WorldInfo }): JSX.Element {
  if (!info.standby) return <span class="muted">none</span>;
  const lag = info.standbyLagRevisions;
  return (
    <>
      {info.standby}{" "}
      <span class="muted lag">
        ·{" "}
        {lag === undefined
          ? "loading"
          : lag === 0n
            ? "in step"
            : `${counted(lag, "commit", "commits")} behind`}
      </span>
    </>
  );
}

function NodeState({ node }: { node: NodeInfo }): JSX.Element {
  if (node.fault) return <span class="failure">{node.fault}</span>;
  return (
    <span class={node.leaving ? "state" : "state running"}>{node.leaving ? "leaving" : "up"}</span>
  );
}

export function NodesTable({ worlds }: { worlds: readonly WorldInfo[] }): JSX.Element {
  const all = useStore(nodes);
  const having = (part: "node" | "standby", name: string) =>
    count(worlds.filter((info) => info[part] === name).length);
  const percent = (share: number) => `${Math.round(100 * share)}%`;
  return (
    <>
      <h2>Nodes</h2>
      <DataTable
        label="Nodes"
        rows={all}
        keyOf={(node) => node.name}
        columns={[
          { title: "Name", class: "name", cell: (node) => node.name },
          { title: "State", cell: (node) => <NodeState node={node} /> },
          { title: "Address", class: "wide", cell: (node) => node.address },
          { title: "Release", class: "wide", cell: (node) => node.version },
          { title: "Owns", class: "number", cell: (node) => having("node", node.name) },
          { title: "Standby of", class: "number", cell: (node) => having("standby", node.name) },
          { title: "Memory", class: "number wide", cell: (node) => percent(node.memoryRatio) },
          { title: "Processor", class: "number wide", cell: (node) => percent(node.cpuRatio) },
        ]}
      />
    </>
  );
}

export function MoveDialog({ client, onClose, of }: DialogProps & { of: WorldInfo }): JSX.Element {
  const others = useStore(nodes).filter((node) => node.name !== of.node && !node.leaving);
  return (
    <Dialog
      title={`Move ${of.name}`}
      verb="Move"
      onSubmit={(answers) => client.move(of.name, answers.text("node"))}
      onClose={onClose}
    >
      <label>
        To node
        <select name="node" required>
          {others.map(({ name }) => (
            <option key={name} value={name}>
              {name === of.standby ? `${name}, its standby` : name}
            </option>
          ))}
        </select>
      </label>
      <p class="muted">It pauses for a moment once that node has loaded it. No call fails.</p>
    </Dialog>
  );
}
