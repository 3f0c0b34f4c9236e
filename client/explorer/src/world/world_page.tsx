import { Entity, OrreryError, type Client } from "orrery";
import { Role, type WorldSchema } from "orrery/protocol";
import type { JSX } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { EditorTab } from "../editor/editor_tab.js";
import { EntitiesTab } from "../entities/entities_tab.js";
import { Inspector } from "../entities/inspector.js";
import { Plots, usePlots } from "../plots/plots.js";
import { amend, useParam } from "../state/link.js";
import { publishEach, useLive, type Producer } from "../state/live.js";
import { roleOn, worlds } from "../state/session.js";
import { Store, usePart } from "../state/store.js";
import { useWorld, WorldContext, type OpenWorld } from "../state/world.js";
import { ViewTab } from "../view/view_tab.js";
import { Link } from "../widgets/link.js";
import { Empty, Loading, Problem } from "../widgets/notices.js";
import { Clock, PauseNotice } from "./clock.js";
import { SchemaTab } from "./schema_tab.js";
import { SlowCalls } from "./slow_calls.js";
import { StatsTab } from "./stats_tab.js";
import { TABS, useTab } from "./tabs.js";

const BODIES = {
  view: ViewTab,
  entities: EntitiesTab,
  statements: EditorTab,
  schema: SchemaTab,
  stats: StatsTab,
};

function Workspace(): JSX.Element {
  const { world } = useWorld();
  const tab = useTab();
  const handle = useParam("entity") ?? "";
  const entity = useMemo(() => Entity.parse(handle), [handle]);
  const plots = usePlots(); // Here, so that they record in every tab.
  const Body = BODIES[tab];
  return (
    <main class="world">
      <h1 class="unseen">
        {world.name}: {TABS[tab]}
      </h1>
      <Clock />
      <PauseNotice />
      <div class={`workspace ${tab}`}>
        <Body />
        {(entity !== undefined || tab === "view") && (
          <div class="side right">
            {entity !== undefined && <Inspector entity={entity} />}
            {tab === "view" && <Plots plots={plots} />}
          </div>
        )}
      </div>
    </main>
  );
}

interface Props {
  client: Client;
  name: string;
}

/** Gives the world at once, and again with each schema. */
function opening({
  client,
  name,
}: Props): Producer<Pick<OpenWorld, "world" | "stats"> & { schema?: WorldSchema }> {
  return async (signal, publish) => {
    const world = await client.open(name, { signal });
    const stats = new Store(await world.stats({ signal }));
    publish({ world, stats });
    await Promise.all([
      publishEach(world.followStats({ signal }), (next) => (stats.value = next)),
      publishEach(world.followSchema({ signal }), (schema) => publish({ world, stats, schema })),
    ]);
  };
}

function Opened({ client, name }: Props): JSX.Element {
  const { value, error } = useLive(useMemo(() => opening({ client, name }), [client, name]));
  const role = roleOn(client, name);
  const write = usePart(
    worlds,
    (list) => role >= Role.WRITE && !list?.find((info) => info.name === name)?.refusesWrites,
  );
  const tick = usePart(
    worlds,
    (list) => role >= Role.WRITE && !list?.find((info) => info.name === name)?.refusesTicks,
  );
  const open = useMemo(
    () =>
      value?.schema && {
        ...value,
        schema: value.schema,
        may: { write, tick, cancel: role === Role.ADMIN },
      },
    [value, write, tick, role],
  );
  if (open) {
    return (
      <WorldContext.Provider value={open}>
        <Workspace />
      </WorldContext.Provider>
    );
  }
  const isMissing = error instanceof OrreryError && error.reason === "WORLD_NOT_FOUND";
  return (
    <main class="page">
      {error ? (
        <Empty title={isMissing ? "There is no such world" : "This world can't be opened"}>
          <Problem message={error.message} />
          <Link to={{}} anew class="button primary">
            See all worlds
          </Link>
        </Empty>
      ) : (
        <Loading what={name} />
      )}
      {value && <SlowCalls {...value} mayCancel={role === Role.ADMIN} />}
    </main>
  );
}

/** It starts anew when another world takes the name. */
export function WorldPage({ client, name }: Props): JSX.Element {
  const epoch = usePart(worlds, (list) => list?.find((info) => info.name === name)?.header?.epoch);
  // The link says which world its handles are of, since in another they would name other entities.
  const [ours, linked] = [epoch?.toString(36), useParam("epoch")];
  useEffect(() => {
    if (ours !== undefined && linked !== ours)
      amend(
        linked === undefined
          ? { epoch: ours }
          : { epoch: ours, entity: undefined, open: undefined },
      );
  }, [ours, linked]);
  return <Opened key={`${name} ${epoch}`} client={client} name={name} />;
}
