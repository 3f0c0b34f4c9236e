import { quoteName } from "orrery";
import type { Survey } from "../state/survey.js";

/** How many entities there are of each sort, if that can change, and the mean of a field that does. */
export function guessPlots(survey: Survey): string[] {
  const { systems, procedures } = survey.schema;
  const code = [
    ...systems.map((system) => system.statements),
    ...procedures.map((routine) => routine.body),
  ].join("\n");
  const plots: string[] = [];

  const tags = survey
    .dividingTags([])
    .filter((tag) => code.includes(tag))
    .map(quoteName);
  if (tags.length > 1)
    plots.push(`SELECT ${tags.map((tag) => `count_if(has(${tag})) AS ${tag}`).join(", ")}`);
  else if (/\b(SPAWN|DESTROY)\b/i.test(code)) plots.push("SELECT count(*) AS entities");

  const assigned = [...code.matchAll(/(?:UPDATE|,)\s+(?:[$\w.]+->)?([\w.]+)\s*[-+*/]?=/gi)].map(
    (match) => match[1],
  );
  const trait = survey
    .traits()
    .find(({ path, scalar }) => scalar !== "bool" && assigned.includes(path));
  const velocity = survey.velocity();
  if (trait) plots.push(`SELECT avg(${trait.path})`);
  else if (velocity && plots.length === 0) plots.push(`SELECT norm(avg(${velocity.owner}))`);
  return plots;
}
