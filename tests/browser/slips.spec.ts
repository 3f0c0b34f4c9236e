// What a user doesn't mean is not written, and what is old is not shown as new.

import { expect } from "@playwright/test";
import { Entity } from "orrery";
import { button, enter, labelled, test } from "../support/explorer.js";

const MODEL = `CREATE RESOURCE R (k f64 = 0.5); CREATE COMPONENT A (gold i32, ok bool, note string); CREATE COMPONENT B (v i32);
  ALTER COMPONENT A ADD CONSTRAINT rich CHECK (NOT A.ok OR A.gold > 100); SPAWN 2 OF A, B {v: index}`;

test.beforeEach(async ({ world }) => void (await world.execute(MODEL)));

test("a half-typed value outlasts a change of schema, and is not written when its input goes", async ({
  page,
  open,
  world,
}) => {
  await open({ world: "default" });
  await labelled(page, "R.k").fill("0.");
  await world.execute("ALTER RESOURCE R ADD z f32");
  await expect(labelled(page, "R.z")).toBeVisible();
  await expect(labelled(page, "R.k")).toBeFocused();
  await page.keyboard.type("25");
  await page.getByRole("link", { name: "Entities" }).click();

  await page.getByRole("link", { name: "0v1" }).click();
  await labelled(page, "A.gold").fill("7");
  await page.goBack();
  await expect(labelled(page, "Inspector")).toBeHidden();
  await button(page, "Step").click();
  await expect(page.getByTestId("tick")).toHaveText("1");
  expect((await world.query("SELECT R.k, sum(A.gold) AS gold")).row(0)).toEqual({
    "R.k": 0.25,
    gold: 0n,
  });
});

test("a double click or a held key writes once, and the focus stays near", async ({
  page,
  open,
  world,
}) => {
  await open({ world: "default", tab: "statements", text: "UPDATE R.k += 1", entity: "0v1" });
  await button(page, "Remove A").dblclick({ delay: 200 });
  await button(page, "Execute").dblclick({ delay: 200 });
  await page.getByRole("textbox", { name: "Statements" }).focus();
  for (const key of ["Control", "Enter", "Enter", "Enter"])
    await page.keyboard.down(key).then(() => page.waitForTimeout(200));
  for (const key of ["Enter", "Control"]) await page.keyboard.up(key);
  await expect.poll(async () => (await world.query("SELECT R.k")).item()).toBe(2.5);
  expect([...(await world.get(new Entity(0, 1))).components.keys()]).toEqual(["B"]);

  await button(page, "Remove B").press("Enter");
  await expect(page.getByText("It has no components")).toBeVisible();
  await page.keyboard.press("Escape");
  await expect(labelled(page, "Inspector")).toBeHidden();
});

test("Explain writes nothing, whatever a link's text is", async ({ page, open, world }) => {
  await open({ world: "default", tab: "statements", text: "SELECT {; DESTROY ALL" });
  await button(page, "Explain").click();
  await expect(page.getByRole("alert")).toBeVisible();
  await open({ world: "default", tab: "statements", text: "SELECT 1 -- c\u2028{\n; DESTROY ALL" });
  await button(page, "Explain").click();
  await expect(labelled(page, "Plan")).toBeVisible();
  expect((await world.query("SELECT count(*)")).item()).toBe(2n);
});

test("the world's dt counts for more than the link's, and a wrong one stops a step", async ({
  page,
  open,
  world,
}) => {
  await open({ world: "default", dt: "3" });
  await expect(labelled(page, "dt")).toHaveValue("3");
  await world.tick(0.01);
  await expect(labelled(page, "dt")).toHaveValue("0.01");
  await world.execute("RESET");
  await expect(page.getByTestId("tick")).toHaveText("0");
  await expect(labelled(page, "dt")).toHaveValue("0.01");
  await enter(labelled(page, "dt"), "0,5");
  await button(page, "Step").click();
  await expect(labelled(page, "dt")).toBeFocused();
  await labelled(page, "dt").fill("0.5");
  await button(page, "Step").click();
  await expect.poll(async () => (await world.query("SELECT tick")).item()).toBe(1n);
  expect((await world.query("SELECT dt")).item()).toBe(0.5);
  await expect(page.getByTestId("tick")).toHaveText("1");
  await enter(labelled(page, "dt"), "5");
  await world.start(30, { dt: 0.5 });
  await expect(labelled(page, "dt")).toHaveValue("0.5");
});

test("a slider's range comes back with its value", async ({ page, open }) => {
  await open({ world: "default" });
  for (const [value, max] of [
    ["9000", "50000"],
    ["0.5", "1"],
  ] as const) {
    await enter(labelled(page, "R.k"), value);
    await expect(labelled(page, "R.k slider")).toHaveAttribute("max", max);
  }
});

test("a slider that is dragged keeps its range, though a system writes the value too", async ({
  page,
  open,
  world,
}) => {
  await world.execute(
    "CREATE RESOURCE Heat (now f64); UPDATE Heat.now = 10; CREATE SYSTEM cool { UPDATE Heat.now *= 0.9999 }",
  );
  await world.start(30);
  await open({ world: "default" });
  const { x, y, width, height } = (await labelled(page, "Heat.now slider").boundingBox())!;
  await page.mouse.move(x + width / 2, y + height / 2);
  await page.mouse.down();
  for (let part = 6; part <= 9; part++)
    await page.mouse
      .move(x + (width * part) / 10, y + height / 2)
      .then(() => page.waitForTimeout(450));
  await page.mouse.up();
  await expect
    .poll(async () => (await world.query("SELECT Heat.now BETWEEN 40 AND 50")).item())
    .toBe(true);
});

test("a refused checkbox stays as it was, and text that an input would alter has none", async ({
  page,
  open,
  world,
}) => {
  await world.execute("UPDATE A.note = $note", { note: "a\r\nb" });
  await open({ world: "default", entity: "0v1" });
  await labelled(page, "A.ok").click();
  await expect(page.getByRole("alert")).toContainText("rich");
  await expect(labelled(page, "A.ok")).not.toBeChecked();
  await expect(page.getByText("a\\r\\nb")).toBeVisible();
});

test("Back brings the result with its text, and a live result recovers", async ({
  page,
  open,
  world,
}) => {
  await open({
    world: "default",
    tab: "statements",
    text: "SELECT id, B.v",
    shown: "SELECT id, B.v",
  });
  await page.getByRole("link", { name: "1v1" }).click();
  const editor = page.getByRole("textbox", { name: "Statements" });
  await editor.fill("SELECT 99 AS n");
  await expect(page.getByTestId("rows")).toContainText("of SELECT id, B.v");
  await editor.press("Control+Enter");
  await expect(page.getByRole("cell", { name: "99" })).toBeVisible();
  await page.goBack();
  await expect(editor).toHaveText("SELECT id, B.v");
  await expect(page.getByRole("columnheader", { name: "B.v" })).toBeVisible();

  await world.execute("ALTER COMPONENT B RENAME v TO w");
  await expect(page.getByText("Not live")).toBeVisible();
  await world.execute("ALTER COMPONENT B RENAME w TO v; UPDATE B.v += 40");
  await expect(page.getByRole("cell", { name: "41" })).toBeVisible();

  await editor.fill("SELECT 'a draft'");
  await page.getByRole("link", { name: "Orrery" }).click();
  await open({ world: "default", tab: "statements" });
  await expect(labelled(page, "History")).toContainText("SELECT 'a draft'");
});

test("a plot's lines are named by the keys of its groups", async ({ page, open }) => {
  const plots = {
    "SELECT count(*) AS n, B.v + 5 AS five, A.gold GROUP BY B.v + 5, 3": "5 0 16 0 1",
    "SELECT count(*) GROUP BY B.v": "select B.v too",
    "SELECT B.v ORDER BY B.v DESC": "1v1 10v1 0",
  };
  await open({ world: "default", plots: JSON.stringify(Object.keys(plots)) });
  for (const [select, text] of Object.entries(plots))
    await expect(labelled(page, select)).toContainText(text);
});
