import { quoteName } from "orrery";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { amend, useParam } from "../state/link.js";
import { usePart } from "../state/store.js";
import { useWorld } from "../state/world.js";
import { elementsOf, isNumeric, schemasOf, tagsOf } from "../text/fields.js";
import { IconButton } from "../widgets/icon.js";
import { Problem, Section } from "../widgets/notices.js";
import { TextInput } from "../widgets/text_input.js";
import { BLANK_LAYER, layersToText, MOST_LAYERS, type Layer } from "./layer.js";
import type { LiveLayer } from "./scene.js";
import type { Viewport } from "./viewport.js";

const MOST_CHOICES = 500;

const PARTS = [
  { key: "x", title: "x", list: "numbers", placeholder: "a column" },
  { key: "y", title: "y", list: "numbers", placeholder: "a column" },
  { key: "color", title: "colour", list: "colors", placeholder: "a column, or tags" },
  { key: "size", title: "size", list: "numbers", placeholder: "a column" },
  { key: "filter", title: "filter", list: "filters", placeholder: "WITH … WHERE …" },
] as const;

function Choices(): JSX.Element {
  const { schema } = useWorld();
  return useMemo(() => {
    const elements = elementsOf(schema);
    const tags = tagsOf(schema).map(quoteName);
    const lists = {
      numbers: elements
        .filter(({ scalar }) => isNumeric(scalar) || scalar === "date")
        .map(({ path }) => path),
      colors: [
        ...(tags.length > 1 ? [tags.slice(0, 8).join(", ")] : []),
        ...tags,
        ...elements.map(({ path }) => path),
      ],
      filters: schemasOf([...schema.kinds, ...schema.components]).map(
        ({ name }) => `WITH ${quoteName(name)}`,
      ),
    };
    return (
      <>
        {Object.entries(lists).map(([id, choices]) => (
          <datalist key={id} id={id}>
            {choices.slice(0, MOST_CHOICES).map((choice) => (
              <option key={choice} value={choice} />
            ))}
          </datalist>
        ))}
      </>
    );
  }, [schema]);
}

interface LayerProps {
  viewport: Viewport;
  live: LiveLayer;
  title: string;
  /** Without a layer, it is removed. */
  onChange: (layer: Layer | undefined) => void;
}

function LayerEditor({ viewport, live, title, onChange }: LayerProps): JSX.Element {
  const { layer } = live;
  const failure = usePart(viewport.paintings, () => live.failure);
  return (
    <div class="group" role="group" aria-label={title}>
      <div class="section-head">
        <select
          aria-label="Shape"
          value={layer.shape}
          onChange={({ currentTarget }) =>
            onChange({ ...layer, shape: currentTarget.value as Layer["shape"] })
          }
        >
          <option value="points">Points</option>
          <option value="cells">Cells of a grid</option>
        </select>
        <IconButton
          icon="close"
          label={`Remove ${title.toLowerCase()}`}
          onClick={() => onChange(undefined)}
        />
      </div>
      {PARTS.filter(({ key }) => key !== "size" || layer.shape === "points").map(
        ({ key, title, list, placeholder }) => (
          <div key={key} class="field short">
            <span class="field-name">{title}</span>
            <TextInput
              label={title}
              text={layer[key]}
              list={list}
              placeholder={placeholder}
              class="code"
              onCommit={(typed) => onChange({ ...layer, [key]: typed.trim() })}
            />
          </div>
        ),
      )}
      {failure !== undefined && <Problem message={failure} />}
    </div>
  );
}

export function LayersPanel({
  viewport,
  layers,
}: {
  viewport: Viewport;
  layers: readonly LiveLayer[];
}): JSX.Element {
  const isChosen = useParam("layers") !== undefined;
  const all = layers.map(({ layer }) => layer);
  const set = (next: Layer[]): void => {
    const hasNewAxes = next[0]?.x !== all[0]?.x || next[0]?.y !== all[0]?.y;
    amend({ layers: layersToText(next), ...(hasNewAxes && { box: undefined }) });
  };
  const add = (): void => set([...all, { ...BLANK_LAYER, x: all[0]?.x ?? "", y: all[0]?.y ?? "" }]);
  return (
    <Section
      title="Layers"
      actions={
        <>
          {isChosen && (
            <button class="plain" onClick={() => amend({ layers: undefined, box: undefined })}>
              Pick for me
            </button>
          )}
          {all.length < MOST_LAYERS && <IconButton icon="plus" label="Add a layer" onClick={add} />}
        </>
      }
    >
      {layers.length === 0 && <p class="muted">None. A layer draws entities by two columns.</p>}
      {layers.map((live, at) => (
        <LayerEditor
          key={at}
          viewport={viewport}
          live={live}
          title={`Layer ${at + 1}`}
          onChange={(changed) =>
            set(all.flatMap((layer, i) => (i === at ? (changed ?? []) : layer)))
          }
        />
      ))}
      <Choices />
    </Section>
  );
}
