// Picks what to draw of a world, from its schema and from which components its entities have.

import { quoteName, type RemoteWorld } from "orrery";
import type { Axes, Survey } from "../state/survey.js";
import { isNumeric, type Element } from "../text/fields.js";
import { BLANK_LAYER, type Layer } from "./layer.js";

function colorFor(survey: Survey, axes: Axes, lacking = ""): string {
  const own = axes.x.type.name;
  const tags = survey.dividingTags([own], lacking).map(quoteName);
  if (tags.length > 1) return tags.join(", ");
  const half = survey.count([own], lacking) / 2;
  const trait = survey
    .traits()
    .find(
      ({ type, path }) =>
        ![axes.x.path, axes.y.path].includes(path) &&
        survey.count([own, type.name], lacking) > half,
    );
  const velocity = survey.velocity();
  const moving = velocity ? survey.count([own, velocity.type.name], lacking) : 0;
  // Through `id->`, which is slower, the few that lack it are still drawn.
  const speed = `norm(${moving === 2 * half ? "" : "id->"}${velocity?.owner})`;
  return trait?.optionalPath ?? (moving > half ? speed : tags.join());
}

/** A component that most cells of a grid have, once each. */
async function groundOf(
  world: RemoteWorld,
  survey: Survey,
  { x, y }: Axes,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (!/^[iu]/.test(x.scalar) || !/^[iu]/.test(y.scalar)) return undefined;
  const candidates = new Set(
    [x, ...survey.traits()]
      .map(({ type }) => type.name)
      .filter((name) => survey.count([x.type.name, name]) >= 9),
  );
  // The position itself comes last, so that the grid is named by what fills it.
  for (const name of [...candidates]
    .slice(0, 6)
    .sort((a, b) => Number(a === x.type.name) - Number(b === x.type.name))) {
    const span = (axis: Element): string => `(max(${axis.path}::f64) - min(${axis.path}::f64) + 1)`;
    const isGrid = await world.query(
      `SELECT count(*) >= 0.25 * ${span(x)} * ${span(y)} AND count(*) = count(DISTINCT ${x.path}::f64 * 1048576 + ${y.path}::f64) WITH ${quoteName(name)}`,
      {},
      { signal },
    );
    if (isGrid.item() === true) return name;
  }
  return undefined;
}

/** Entities that have no place of their own, but point at one that has. */
function visitorsOf(survey: Survey, { x, y }: Axes): Layer[] {
  const link = survey.elements.find(
    ({ scalar, type }) => scalar === "entity" && survey.count([type.name, x.type.name]) === 0,
  );
  if (link === undefined) return [];
  const trait = survey.traits().find(({ owner }) => owner === link.owner);
  return [
    {
      ...BLANK_LAYER,
      x: `${link.path}->${x.path}`,
      y: `${link.path}->${y.path}`,
      color: trait?.path ?? "",
    },
  ];
}

export async function guessLayers(
  world: RemoteWorld,
  survey: Survey,
  signal: AbortSignal,
): Promise<Layer[]> {
  const numbers = survey.elements.filter(({ scalar }) => isNumeric(scalar));
  const [first] = numbers;
  const second = numbers.find(
    (other) =>
      other !== first &&
      first &&
      (other.owner === first.owner || survey.count([first.type.name, other.type.name]) > 0),
  );
  const axes = survey.position() ?? (first && second && { x: first, y: second });
  if (axes === undefined) return [];

  const place = { ...BLANK_LAYER, x: axes.x.path, y: axes.y.path };
  const ground = survey.position() && (await groundOf(world, survey, axes, signal));
  if (ground === undefined) return [{ ...place, color: colorFor(survey, axes) }];

  const trait = survey
    .traits()
    .find(({ type, path }) => type.name === ground && path !== place.x && path !== place.y);
  const layers: Layer[] = [
    {
      ...place,
      shape: "cells",
      color: trait?.path ?? colorFor(survey, axes),
      filter: `WITH ${quoteName(ground)}`,
    },
  ];
  const standing = survey
    .traits()
    .some(
      ({ type }) =>
        type.name !== axes.x.type.name && survey.count([axes.x.type.name, type.name], ground) > 0,
    );
  if (standing || survey.dividingTags([axes.x.type.name], ground).length > 1)
    layers.push({
      ...place,
      color: colorFor(survey, axes, ground),
      filter: `WITHOUT ${quoteName(ground)}`,
    });
  return [...layers, ...visitorsOf(survey, axes)];
}
