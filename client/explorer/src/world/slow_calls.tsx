import type { JSX } from "preact";
import { act } from "../state/actions.js";
import { useStore } from "../state/store.js";
import type { OpenWorld } from "../state/world.js";
import { duration, printable } from "../text/format.js";
import { DataTable } from "../widgets/data_table.js";
import { Section } from "../widgets/notices.js";

/** Quick ones would only flicker. It needs no schema, which a busy world doesn't give. */
export function SlowCalls({
  world,
  stats,
  mayCancel,
}: Pick<OpenWorld, "world" | "stats"> & { mayCancel: boolean }): JSX.Element | null {
  const slow = useStore(stats).calls.filter((call) => call.seconds >= 0.5);
  if (slow.length === 0) return null;
  return (
    <Section title="Slow calls">
      {" "}
      <DataTable
        label="Slow calls"
        rows={slow}
        keyOf={(call) => String(call.id)}
        columns={[
          { title: "Call", cell: (call) => `${call.method}${call.waiting ? ", waiting" : ""}` },
          { title: "Caller", class: "wide", cell: (call) => printable(call.caller) },
          { title: "Statements", class: "value", cell: (call) => printable(call.statements, 80) },
          { title: "Time", class: "number", cell: (call) => duration(call.seconds) },
          mayCancel && {
            title: "Actions",
            class: "actions",
            cell: ({ id }) => (
              <button class="plain danger" onClick={() => act(() => world.cancel(id))}>
                Cancel
              </button>
            ),
          },
        ]}
      />
    </Section>
  );
}
