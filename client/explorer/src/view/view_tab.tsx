import type { JSX } from "preact";
import { useCallback, useEffect, useMemo, useRef } from "preact/hooks";
import { useListParam } from "../state/link.js";
import { rateFor, useLive, type Producer } from "../state/live.js";
import { Store, usePart, useStore } from "../state/store.js";
import { useSurvey } from "../state/survey.js";
import { useWorld } from "../state/world.js";
import { Link } from "../widgets/link.js";
import { Empty, Loading } from "../widgets/notices.js";
import { Resources } from "../world/resources.js";
import { guessLayers } from "./guess.js";
import { layerFrom, layersToText, MOST_LAYERS, type Layer } from "./layer.js";
import { LayersPanel } from "./layers_panel.js";
import { LiveLayer } from "./scene.js";
import { Stage } from "./stage.js";
import { Viewport } from "./viewport.js";

// A tab that nobody sees asks for no updates.
const isHidden = new Store(document.hidden);
document.addEventListener("visibilitychange", () => (isHidden.value = document.hidden));

/** Those of the link, or else a guess. Undefined until there is one. */
function useLayers(): readonly Layer[] | undefined {
  const { world } = useWorld();
  const [chosen, survey] = [useListParam("layers"), useSurvey()];
  const isChosen = chosen !== undefined;
  const guess = useLive(
    useCallback<Producer<Layer[]>>(
      async (signal, publish) =>
        void (isChosen || publish(await guessLayers(world, survey, signal))),
      [world, survey, isChosen],
    ),
  );
  // They stay the same objects while they say the same, so that the picture doesn't start again.
  const kept = useRef<Layer[]>();
  const latest = chosen?.slice(0, MOST_LAYERS).map(layerFrom) ?? guess.value ?? (guess.error && []);
  if (latest && (!kept.current || layersToText(latest) !== layersToText(kept.current)))
    kept.current = latest;
  return kept.current;
}

function NothingChosen(): JSX.Element {
  const { stats, may } = useWorld();
  if (usePart(stats, ({ entities }) => entities?.alive !== 0n)) {
    return (
      <Empty title="Choose what to draw">
        <p>Add a layer, and give it two columns of numbers.</p>
      </Empty>
    );
  }
  return (
    <Empty title="No entities yet">
      <p>
        {may.write ? (
          <>
            Spawn some in <Link to={{ tab: "statements" }}>Statements</Link>, or make a{" "}
            <Link to={{}} anew>
              new world
            </Link>{" "}
            from an example.
          </>
        ) : (
          "They show here as soon as someone spawns them."
        )}
      </p>
    </Empty>
  );
}

export function ViewTab(): JSX.Element {
  const { world, schema, stats } = useWorld();
  const viewport = useMemo(() => new Viewport(), []);
  const layers = useLayers();
  const hidden = useStore(isHidden);
  // In coarse steps, since another rate takes another watch.
  const maxRate = usePart(stats, ({ entities }) =>
    rateFor(10 ** Math.round(Math.log10(Number(entities?.alive ?? 0)))),
  );

  const live = useMemo(
    () => (layers ?? []).map((layer) => new LiveLayer(layer, schema)),
    // eslint-disable-next-line react-hooks/exhaustive-deps -- Each set of watches has layers of its own.
    [layers, schema, maxRate, hidden],
  );
  useEffect(() => {
    if (hidden) return undefined;
    const stop = new AbortController();
    viewport.setLayers(live);
    for (const layer of live) void layer.follow(world, maxRate, stop.signal, viewport.onUpdate);
    return () => stop.abort();
  }, [viewport, world, live, maxRate, hidden]);

  return (
    <>
      <Stage viewport={viewport} layers={live}>
        {layers === undefined ? (
          <Loading what="the view" />
        ) : layers.length === 0 ? (
          <NothingChosen />
        ) : undefined}
      </Stage>
      <div class="side left">
        <Resources />
        <LayersPanel viewport={viewport} layers={live} />
      </div>
    </>
  );
}
