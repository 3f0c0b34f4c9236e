import { expect } from "@playwright/test";
import { button, downloaded, enter, labelled, test } from "../support/explorer.js";

test("a world is made, forked, compared, backed up, dropped and restored", async ({
  page,
  open,
  client,
}) => {
  const home = () => page.getByRole("link", { name: "Orrery" }).click();
  await open();
  await button(page, "New world").click();
  await page.getByRole("radio", { name: /rabbits/ }).check();
  await enter(labelled(page, "Name"), "no spaces");
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("letters, digits");
  await labelled(page, "Seed").fill("18446744073709551615");
  await enter(labelled(page, "Name"), "warren");
  await expect(labelled(page, "Clock")).toContainText("50 entities");

  await home();
  await expect(page.getByRole("row", { name: /warren/ })).toContainText("18446744073709551615");
  await button(page, "Fork warren").click();
  await button(page.getByRole("dialog"), "Fork").click();
  await expect(labelled(page, "World")).toHaveValue("warren-fork");

  await home();
  await page.getByRole("link", { name: "Compare" }).click();
  await labelled(page, "First world").selectOption("warren");
  await labelled(page, "Second world").selectOption("warren-fork");
  await expect(page.getByText("They are the same")).toBeVisible();
  const fork = await client.open("warren-fork");
  await fork.execute(
    "UPDATE Meadow.births = 0.5; UPDATE Rabbit.age = 7 WHERE id = @3v1; CREATE COMPONENT Fox",
  );
  await button(page, "Compare again").click();
  await expect(page.getByRole("row", { name: "Meadow.births 0.2 0.5" })).toBeVisible();
  await expect(page.getByRole("row", { name: "3v1 Rabbit.age 0 7" })).toBeVisible();
  await expect(labelled(page, "Declarations only in warren-fork")).toContainText(
    "CREATE COMPONENT Fox;",
  );

  await home();
  const hash = await fork.hash();
  const buffer = await downloaded(page, button(page, "Back up warren-fork"));
  await button(page, "Drop warren-fork").click();
  await button(page, "Drop for good").click();
  await expect(page.getByRole("link", { name: "warren-fork" })).toBeHidden();
  await button(page, "Restore").click();
  await labelled(page, "File").setInputFiles({ name: "backup", mimeType: "", buffer });
  await button(page.getByRole("dialog"), "Restore").click();
  await expect(labelled(page, "World")).toHaveValue("restored");
  expect(await (await client.open("restored")).hash()).toBe(hash);
});

const PICKED = {
  wolves: ["cells Cell.x Cell.y Grass.wait", "points Cell.x Cell.y Sheep, Wolf"],
  epidemic: ["points Position.x Position.y Infected, Recovered, Susceptible"],
  asteroids: ["points Position.x Position.y norm(Velocity)"],
  flocking: ["points Position.x Position.y norm(Velocity)"],
  schelling: ["cells Home.x Home.y Person.blue"],
  sugarscape: [
    "cells Cell.x Cell.y Land.sugar",
    "points Agent.home->Cell.x Agent.home->Cell.y Agent.sugar",
  ],
  rabbits: ["points Rabbit.age Rabbit.generation "],
  moons: ["points Global.x Global.y Global?.angle"],
  arena: ["points Position.x Position.y Health?.hp"],
};

test("each example is made, gets sensible columns, and steps", async ({ page, open }) => {
  await open();
  for (const [name, layers] of Object.entries(PICKED)) {
    await page.getByRole("link", { name: "Orrery" }).click();
    await button(page, "New world").click();
    await page.getByRole("radio", { name: new RegExp(`^${name} `) }).check();
    await button(page, "Create").click();
    await button(page, "Step").click();
    await expect(page.getByTestId("tick")).toHaveText("1");
    await expect(page.getByTestId("drawn")).toHaveText(/^[1-9]/);
    const picked = await page.getByRole("group", { name: /^Layer/ }).evaluateAll((groups) =>
      groups.map((group) =>
        [...group.querySelectorAll<HTMLInputElement>("select, input")]
          .slice(0, 4)
          .map(({ value }) => value)
          .join(" "),
      ),
    );
    expect(picked).toEqual(layers);
    await expect(page.getByRole("alert")).toHaveCount(0);
  }
});

test("a world that is missing, dropped or replaced says so, and forgets its handles", async ({
  page,
  open,
  client,
}) => {
  await open({ world: "later" });
  await expect(page.getByText("There is no such world")).toBeVisible();
  await (await client.create("later")).execute("SPAWN NAMED 'first'");
  await page.getByRole("link", { name: "Entities" }).click();
  await page.getByRole("link", { name: "first" }).click();
  await page.getByRole("link", { name: "Entities" }).click();
  await client.drop("later");
  await (await client.create("later")).execute("SPAWN NAMED 'second'");
  await expect(page.getByRole("link", { name: "second" })).toBeVisible();
  await expect(labelled(page, "Inspector")).toBeHidden();
  await page.goBack();
  await expect(page).not.toHaveURL(/entity=/);
  await expect(labelled(page, "Inspector")).toBeHidden();
});

test("a dialog that is closed while it works leaves the page as it is", async ({
  page,
  open,
  server,
}) => {
  await open();
  await button(page, "Fork default").click();
  server.signal("SIGSTOP");
  await button(page.getByRole("dialog"), "Fork").click();
  await button(page, "Let it finish").click();
  server.signal("SIGCONT");
  await expect(page.getByRole("link", { name: "default-fork" })).toBeVisible();
  await expect(page).not.toHaveURL(/world=/);
});
