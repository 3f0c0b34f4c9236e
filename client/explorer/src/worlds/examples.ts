import arena from "../../../examples/arena/arena.orr";
import asteroids from "../../../examples/asteroids.orr";
import epidemic from "../../../examples/epidemic.orr";
import flocking from "../../../examples/in_turn/flocking.orr";
import sugarscape from "../../../examples/in_turn/sugarscape.orr";
import transforms from "../../../examples/in_turn/transforms.orr";
import population from "../../../examples/population.orr";
import schelling from "../../../examples/schelling.orr";
import sun from "../../../examples/sun.orr";
import wolves from "../../../examples/wolves.orr";

export interface Example {
  readonly name: string;
  readonly summary: string;
  readonly statements: string;
  /** A pace at which it is good to watch. */
  readonly rate: number;
  readonly dt: number;
}

export const EXAMPLES: readonly Example[] = [
  {
    name: "wolves",
    summary: "Wolves, sheep and grass on a grid",
    statements: wolves,
    rate: 10,
    dt: 1,
  },
  {
    name: "epidemic",
    summary: "An outbreak among 10,000 people",
    statements: epidemic,
    rate: 5,
    dt: 1,
  },
  {
    name: "asteroids",
    summary: "100,000 asteroids around the Sun",
    statements: sun + asteroids,
    rate: 30,
    dt: 0.005,
  },
  {
    name: "flocking",
    summary: "Birds that come to fly together",
    statements: flocking,
    rate: 30,
    dt: 1,
  },
  {
    name: "schelling",
    summary: "Segregation from mild preferences",
    statements: schelling,
    rate: 2,
    dt: 1,
  },
  {
    name: "sugarscape",
    summary: "Foragers on two hills of sugar",
    statements: sugarscape,
    rate: 5,
    dt: 1,
  },
  {
    name: "rabbits",
    summary: "A population that meets its limit",
    statements: population,
    rate: 10,
    dt: 1,
  },
  {
    name: "moons",
    summary: "A tree of planets and moons",
    statements: transforms,
    rate: 30,
    dt: 0.1,
  },
  {
    name: "arena",
    summary: "A game, for players with tokens",
    statements: arena,
    rate: 30,
    dt: 1 / 30,
  },
];
