import { expect } from "@playwright/test";
import { CalendarDate } from "orrery";
import { button, enter, labelled, test } from "../support/explorer.js";

const BAGS = `CREATE COMPONENT Inside (bag ref ACYCLIC ON DESTROY CASCADE); CREATE COMPONENT Gold (coins i32); CREATE COMPONENT Cargo (tons f32) ISOTOPE;
  SPAWN NAMED 'Hero'; SPAWN Inside {bag: @Hero} NAMED 'pouch'; SPAWN Inside {bag: @pouch}, Gold {coins: 3} NAMED 'purse'; SPAWN 150 OF Gold {coins: index}`;

test("search goes by name, handle, component or clauses, and is live", async ({
  page,
  open,
  world,
}) => {
  await world.execute(BAGS);
  await open({ world: "default", tab: "entities" });
  const found = page.getByRole("list", { name: "Entities" }).getByRole("link");
  await expect(page.getByText("The first 100 of 153 entities")).toBeVisible();
  await button(page, "Show more").click();
  await expect(found).toHaveCount(153);
  for (const [search, names] of [
    ["hER", ["Hero 0v1"]],
    ["@2v1", ["purse 2v1"]],
    ["WHERE Gold.coins = 3", ["purse 2v1", "6v1"]],
    ["%", []],
  ] as const) {
    await labelled(page, "Search").fill(search);
    await expect(found).toHaveText(names);
  }
  await world.execute("SPAWN NAMED '100%'");
  await expect(found).toHaveText(["100% 153v1"]);
  await labelled(page, "Search").fill("");
  await labelled(page, "With component").selectOption("Inside");
  await expect(found).toHaveText(["pouch 1v1", "purse 2v1"]);
  await labelled(page, "Search").fill("WHERE Gould.coins");
  await expect(page.getByRole("alert")).toContainText("did you mean Gold?");
});

test("a tree follows any ref, also around a circle", async ({ page, open, world }) => {
  await world.execute(
    `${BAGS}; CREATE COMPONENT Likes (whom entity[2]); ADD Likes {whom: [@pouch, @pouch]} TO @Hero; ADD Likes {whom: [@Hero, @Hero]} TO @pouch`,
  );
  await open({ world: "default", tab: "entities" });
  await labelled(page, "Arrange").selectOption("Inside.bag");
  await button(page, "Children of Hero").click();
  await button(page, "Children of pouch").click();
  await expect(page).toHaveURL(/open=0v1%2C1v1/);
  await page.reload();
  await expect(page.getByRole("main").getByRole("link")).toHaveText([
    "Hero 0v1",
    "pouch 1v1",
    "purse 2v1",
  ]);
  await labelled(page, "Arrange").selectOption("Likes.whom");
  await button(page, "Children of Hero").click();
  await button(page, "Children of pouch").first().click();
  await expect(page.getByText("circle")).toHaveCount(2);
});

test("the inspector follows refs both ways, adds, removes, renames and destroys", async ({
  page,
  open,
  world,
}) => {
  await world.execute(BAGS);
  await open({ world: "default", tab: "entities", entity: "2v1" });
  const inspector = labelled(page, "Inspector");
  await inspector.getByRole("link", { name: "pouch" }).click();
  await labelled(inspector, "Referred to by").getByRole("link", { name: "purse" }).click();

  await button(inspector, "Change Inside.bag").click();
  await enter(labelled(inspector, "Inside.bag"), "purse");
  await expect(inspector.getByRole("alert")).toContainText("ACYCLIC");
  await enter(labelled(inspector, "Inside.bag"), "Hero");
  await expect(inspector.getByRole("link", { name: "Hero" })).toBeVisible();

  await button(inspector, "Remove Gold").click();
  await labelled(inspector, "Component to add").selectOption("Cargo");
  await labelled(inspector, "Discriminant").fill("7");
  await button(inspector, "Add").click();
  await enter(labelled(inspector, "Cargo[7].tons"), "1.5");
  await enter(labelled(inspector, "Name"), "crate");
  await expect(inspector.getByRole("heading", { level: 2 })).toHaveText("crate 2v1");
  const bag = (await world.get("Hero")).entity;
  expect([...(await world.get("crate")).components]).toEqual([
    ["Cargo[7]", { tons: 1.5 }],
    ["Inside", { bag }],
  ]);

  await inspector.getByRole("link", { name: "Hero" }).click();
  await expect(inspector.getByRole("heading", { level: 2 })).toHaveText("Hero 0v1");
  await button(inspector, "Destroy").click();
  await expect(page.getByRole("dialog")).toContainText("A cascade takes 2 other entities along");
  await button(page.getByRole("dialog"), "Destroy").click();
  await expect(inspector).toContainText("was destroyed");
  await button(page, "Spawn").click();
  await expect(inspector).toContainText("It has no components");
});

test("each type is shown and edited exactly, and an input holds still while it is in use", async ({
  page,
  open,
  world,
}) => {
  await world.execute(`CREATE COMPONENT "a b" (big u64, f f32, "s s" string, b bytes, d date, v i8[2]);
    SPAWN "a b" {big: 18446744073709551615, f: 0 / 0.0}`);
  await open({ world: "default", tab: "entities", entity: "0v1" });
  const field = (name: string) => labelled(page, `"a b".${name}`);
  await expect(field("big")).toHaveValue("18446744073709551615");
  await expect(field("f")).toHaveValue("NaN");
  for (const [name, wrong, hint] of [
    ["big", "1.5", "whole number"],
    ["f", "1,5", "a number"],
    ["d", "2023-02-29", "a date"],
    ["b", "f", "hex"],
  ] as const) {
    await enter(field(name), wrong);
    await expect(page.getByRole("alert")).toContainText(hint);
    await field(name).press("Escape");
  }
  for (const [name, text] of Object.entries({
    big: "9007199254740993",
    f: "-inf",
    '"s s"': "it's $x",
    b: "00ff",
    d: "1970-01-03",
    "v[1]": "-7",
  }))
    await enter(field(name), text);
  await expect
    .poll(async () => Object.values((await world.query('SELECT "a b"')).row(0)))
    .toEqual([
      9007199254740993n,
      -Infinity,
      "it's $x",
      new Uint8Array([0, 255]),
      new CalendarDate(2),
      [0, -7],
    ]);

  await field("f").fill("12");
  await world.execute('UPDATE "a b".f = 0.1, "a b".big = 4');
  await expect(field("big")).toHaveValue("4");
  await expect(field("f")).toHaveValue("12");
  await field("f").press("Escape");
  await expect(field("f")).toHaveValue("0.1");
});

test("a kind is spawned with what it needs, and offered only what it may have", async ({
  page,
  open,
  world,
}) => {
  await world.execute(
    "CREATE COMPONENT A; CREATE COMPONENT B; CREATE COMPONENT C; CREATE KIND Sheep (A, OPTIONAL B)",
  );
  await open({ world: "default", tab: "entities", with: "Sheep" });
  await button(page, "Spawn").click();
  await expect(labelled(page, "Component to add").getByRole("option")).toHaveText([
    "Add a component…",
    "B",
  ]);
  expect((await world.query("SELECT count(*) WITH Sheep, A")).item()).toBe(1n);
});
