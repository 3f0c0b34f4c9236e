"""The three models of client/examples/in_turn that the benchmark races, written for Mesa 3.

usage: mesa_models.py MODEL STEPS SEED NAME=VALUE...

Prints the seconds that set-up and the steps took.
"""

import sys
import time
from typing import Any

import mesa
import numpy as np
from mesa.discrete_space import CellAgent, OrthogonalMooreGrid
from mesa.experimental.continuous_space import ContinuousSpace, ContinuousSpaceAgent


class Person(CellAgent):
    def __init__(self, model: Any, cell: Any, blue: bool) -> None:
        super().__init__(model)
        self.cell = cell
        self.blue = blue

    def step(self) -> None:
        around = self.cell.get_neighborhood(radius=self.model.reach).agents
        if sum(other.blue == self.blue for other in around) < self.model.least:
            self.cell = self.model.grid.select_random_empty_cell()


class Schelling(mesa.Model):
    def __init__(self, seed: int, settings: dict[str, float]) -> None:
        super().__init__(rng=seed)
        self.reach, self.least = int(settings["reach"]), int(settings["least"])
        size = int(settings["size"])
        self.grid = OrthogonalMooreGrid((size, size), capacity=1, random=self.random)
        homes = self.random.sample(self.grid.all_cells.cells, int(settings["people"]))
        for number, cell in enumerate(homes):
            Person(self, cell, number % 2 == 0)

    def step(self) -> None:
        self.agents.shuffle_do("step")


class Bird(ContinuousSpaceAgent):
    def __init__(self, model: Any) -> None:
        super().__init__(model.space, model)
        self.position = model.rng.random(2) * model.size
        self.velocity = model.rng.random(2) * 2 - 1

    def step(self) -> None:
        others, distances = self.get_neighbors_in_radius(radius=self.model.sight)
        if others:
            offsets = self.space.calculate_difference_vector(self.position, agents=others)
            along = np.sum([other.velocity for other in others], axis=0)
            crowd = offsets[distances < 1].sum(axis=0)
            pull = 0.03 * offsets.sum(axis=0) + 0.05 * along - 0.015 * crowd
            self.velocity += pull / len(others)
        self.velocity /= np.linalg.norm(self.velocity)
        self.position = self.position + self.velocity


class Flocking(mesa.Model):
    def __init__(self, seed: int, settings: dict[str, float]) -> None:
        super().__init__(rng=seed)
        self.size, self.sight, birds = settings["size"], settings["sight"], int(settings["birds"])
        self.space = ContinuousSpace([[0, self.size]] * 2, torus=True, random=self.random,
                                     n_agents=birds)
        for _ in range(birds):
            Bird(self)

    def step(self) -> None:
        self.agents.shuffle_do("step")


class Animal(CellAgent):
    least = 0

    def __init__(self, model: Any, cell: Any, energy: float, breeding: float) -> None:
        super().__init__(model)
        self.cell = cell
        self.energy = energy
        self.breeding = breeding

    def eat(self) -> float:
        raise NotImplementedError

    def step(self) -> None:
        self.cell = self.cell.neighborhood.select_random_cell()
        self.energy += self.eat() - 1
        if self.energy < self.least:
            self.remove()
        elif self.random.random() < self.breeding:
            self.energy /= 2
            type(self)(self.model, self.cell, self.energy, self.breeding)


class Sheep(Animal):
    least = 1

    def eat(self) -> float:
        if self.model.waits[self.cell.coordinate] > 0:
            return 0
        self.model.waits[self.cell.coordinate] = self.model.regrowth
        return 5


class Wolf(Animal):
    def eat(self) -> float:
        prey = [other for other in self.cell.agents if isinstance(other, Sheep)]
        if not prey:
            return 0
        self.random.choice(prey).remove()
        return 13


class Wolves(mesa.Model):
    def __init__(self, seed: int, settings: dict[str, float]) -> None:
        super().__init__(rng=seed)
        self.regrowth = int(settings["regrowth"])
        shape = (int(settings["size"]),) * 2
        self.grid = OrthogonalMooreGrid(shape, torus=True, random=self.random)
        self.waits = self.rng.integers(0, 2, shape) * self.rng.integers(1, self.regrowth + 1, shape)
        for kind, count, gain, breeding in ((Sheep, "sheep", 5, "lambing"),
                                            (Wolf, "wolves", 13, "whelping")):
            for _ in range(int(settings[count])):
                kind(self, self.grid.all_cells.select_random_cell(),
                     self.random.randint(1, 2 * gain), settings[breeding])

    def step(self) -> None:
        self.agents_by_type[Sheep].shuffle_do("step")
        self.agents_by_type[Wolf].shuffle_do("step")
        self.waits = np.maximum(self.waits - 1, 0)


def main(name: str, steps: str, seed: str, *pairs: str) -> None:
    settings = {key: float(value) for key, value in (pair.split("=") for pair in pairs)}
    start = time.perf_counter()
    model: Any = {"schelling": Schelling, "flocking": Flocking, "wolves": Wolves}[name](
        int(seed), settings)
    for _ in range(int(steps)):
        model.step()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
