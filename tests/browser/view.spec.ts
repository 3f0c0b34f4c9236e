import { expect, type Page } from "@playwright/test";
import { button, downloaded, enter, labelled, test } from "../support/explorer.js";

const CORNERS = `CREATE COMPONENT At (x f32, y f32); CREATE COMPONENT Sort (red bool, mass i64);
  SPAWN At {x: -10, y: -10}, Sort; SPAWN At {x: 10, y: 10}, Sort {mass: 1}; SPAWN At, Sort {red: true, mass: 9} NAMED 'middle'`;
// The colours of the light theme.
const [TRUE, FALSE, BLANK] = ["#2f6fdd", "#e2571e", "#fcfcfd"];

/** Of the canvas, so far right of its middle and below it. */
function colorAt(page: Page, dx = 0, dy = 0): Promise<string> {
  return page.getByRole("application").evaluate(
    (canvas: HTMLCanvasElement, [dx = 0, dy = 0]) => {
      const { data } = canvas
        .getContext("2d")!
        .getImageData(canvas.width / 2 + dx, canvas.height / 2 + dy, 1, 1);
      return `#${[...data.subarray(0, 3)].map((part) => part.toString(16).padStart(2, "0")).join("")}`;
    },
    [dx, dy],
  );
}

async function middleOf(page: Page): Promise<[number, number]> {
  const { x, y, width, height } = (await page.getByRole("application").boundingBox())!;
  return [x + width / 2, y + height / 2];
}

test("entities are drawn live, by the columns that are chosen", async ({ page, open, world }) => {
  await world.execute(CORNERS);
  await open({ world: "default" });
  await expect.poll(() => colorAt(page)).toBe(TRUE);
  await world.execute("UPDATE Sort.red = false");
  await expect.poll(() => colorAt(page)).toBe(FALSE);

  expect(await colorAt(page, 8)).toBe(BLANK);
  await enter(labelled(page, "size"), "Sort.mass");
  await expect.poll(() => colorAt(page, 8)).toBe(FALSE);
  await enter(labelled(page, "filter"), "WHERE name IS NULL");
  await expect(page.getByTestId("drawn")).toContainText("2 entities");
  expect(await colorAt(page)).toBe(BLANK);

  for (const [x, why] of [
    ["At.z", "no field"],
    ["At", "x has several values"],
    ["name", "x must be a number, not string"],
  ] as const) {
    await enter(labelled(page, "x"), x);
    await expect(page.getByRole("alert")).toContainText(why);
  }
  await enter(labelled(page, "x"), "At.x / 0 * 0");
  await expect(page.getByText("Nothing to draw")).toBeVisible();
  await button(page, "Pick for me").click();
  await expect.poll(() => colorAt(page)).toBe(FALSE);
});

test("a grid is a raster, with y upwards", async ({ page, open, world }) => {
  await world.execute(
    "CREATE COMPONENT Patch (x i32, y i32, wet bool); SPAWN 16 OF Patch {x: index % 4, y: index / 4, wet: index = 10}",
  );
  await open({ world: "default" });
  await expect
    .poll(() =>
      Promise.all([colorAt(page, 60, -60), colorAt(page, 60, 60), colorAt(page, -60, -60)]),
    )
    .toEqual([TRUE, FALSE, FALSE]);
});

test("the mouse hovers, inspects, pans and zooms, and a link restores it all", async ({
  page,
  open,
  world,
}) => {
  await world.execute(CORNERS);
  await open({ world: "default" });
  await expect.poll(() => colorAt(page)).toBe(TRUE);
  const [x, y] = await middleOf(page);
  await page.mouse.move(x + 2, y);
  await expect(page.getByRole("tooltip")).toHaveText(/middle 2v1.*At\.x 0.*true/);

  await page.mouse.move(x, y);
  await page.mouse.down();
  await page.mouse.move(x + 50, y + 20, { steps: 4 });
  await page.mouse.up();
  await expect.poll(() => colorAt(page, 50, 20)).toBe(TRUE);
  await expect(labelled(page, "Inspector")).toBeHidden();
  await page.mouse.move(x, y);
  await page.mouse.wheel(0, -400 * Math.log(2));
  await expect.poll(() => colorAt(page, 100, 40)).toBe(TRUE);
  await enter(labelled(page, "colour"), "NOT Sort.red");
  await expect.poll(() => colorAt(page, 100, 40)).toBe(FALSE);
  await page.mouse.click(x + 100, y + 40);
  await expect(labelled(page, "Inspector")).toContainText("middle");

  await page.reload();
  await expect(labelled(page, "Inspector")).toContainText("middle");
  await expect.poll(() => colorAt(page, 100, 40)).toBe(FALSE);
  await page.goBack();
  await expect(labelled(page, "Inspector")).toBeHidden();
});

test("keys do the same", async ({ page, open, world }) => {
  await world.execute(CORNERS);
  await open({ world: "default" });
  await expect.poll(() => colorAt(page)).toBe(TRUE);
  const canvas = page.getByRole("application");
  for (const key of ["ArrowLeft", "+"]) await canvas.press(key);
  await expect.poll(() => colorAt(page, 60)).toBe(TRUE);
  await canvas.press("Enter");
  await expect(labelled(page, "Inspector")).toBeFocused();
  await expect(labelled(page, "Inspector")).toContainText("middle");
  await page.keyboard.press("Escape");
  await expect(canvas).toBeFocused();
  await canvas.press("0");
  await expect.poll(() => colorAt(page)).toBe(TRUE);
});

test("the clock steps, runs and pauses, and a new rate keeps dt", async ({ page, open, world }) => {
  await open({ world: "default" });
  await enter(labelled(page, "dt"), "0.25");
  await button(page, "Step").click();
  await expect(page.getByTestId("tick")).toHaveText("1");
  await enter(labelled(page, "Ticks a second"), "0");
  await expect(page.getByRole("alert")).toContainText("from 0.001");
  await enter(labelled(page, "Ticks a second"), "20");
  await button(page, "Run").click();
  await expect(button(page, "Pause")).toBeVisible();
  await enter(labelled(page, "Ticks a second"), "50");
  await expect
    .poll(async () => (await world.stats()).clock)
    .toMatchObject({ running: true, rate: 50 });
  await button(page, "Step").click();
  await expect(button(page, "Run")).toBeVisible();
  const { tick, dt } = (await world.query("SELECT tick, dt")).row(0);
  expect(dt).toBe(0.25);
  await expect(page.getByTestId("tick")).toHaveText(String(tick as bigint));
});

test("a resource's inputs act at once, and follow the world", async ({ page, open, world }) => {
  await world.execute("CREATE RESOURCE R (share f32 = 0.3, n u8 = 200, on bool)");
  const values = async () => Object.values((await world.query("SELECT R")).row(0));
  await open({ world: "default" });
  await expect(labelled(page, "R.share")).toHaveValue("0.3");
  await labelled(page, "R.share slider").fill("0.5");
  await labelled(page, "R.n slider").press("End");
  await labelled(page, "R.on").click();
  await expect.poll(values).toEqual([0.5, 255, true]);
  await enter(labelled(page, "R.n"), "256");
  await expect(page.getByRole("alert")).toContainText("doesn't fit");
  await world.execute("UPDATE R.share = 40");
  await expect(labelled(page, "R.share slider")).toHaveValue("40");
});

test("plots record any query over ticks, in every tab", async ({ page, open, world }) => {
  await world.execute(
    "CREATE COMPONENT P (team i32); CREATE EVENT Born; SPAWN 20 OF P {team: index % 2}; CREATE SYSTEM s { SPAWN P; EMIT Born }",
  );
  await open({ world: "default", plots: "[]" });
  const selects = [
    "SELECT P.team, count(*) GROUP BY 1",
    "SELECT Born",
    "SELECT P",
    "SELECT 'text'",
  ];
  for (const select of selects) {
    await enter(labelled(page, "New plot"), select);
    await expect(labelled(page, select)).toContainText(
      /at tick 0|sum them up|no column of numbers/,
    );
  }
  await button(page, "Step").click();
  await expect(labelled(page, selects[0]!)).toContainText("at tick 1");
  await page.getByRole("link", { name: "Stats" }).click();
  await button(page, "Step").click();
  await expect(page.getByTestId("tick")).toHaveText("2");
  await page.getByRole("link", { name: "View" }).click();
  await expect(labelled(page, "SELECT Born")).toContainText("events so far 2");
  const csv = await downloaded(
    page,
    button(labelled(page, selects[0]!), "Download the plot as CSV"),
  );
  expect(csv.toString()).toBe("tick,0,1\n0,10,10\n1,11,10\n2,12,10\n");
});

test("extreme numbers and a damaged link hang nothing", async ({ page, open, world }) => {
  await world.execute(`CREATE COMPONENT At (x f64, y f64); CREATE RESOURCE R (v f64);
    SPAWN At {x: 1e308, y: 5e-324}; SPAWN At {x: -1e308}; SPAWN At {x: 0 / 0.0, y: 1 / 0.0}`);
  await open({
    world: "default",
    tab: "constructor",
    box: "1_1_x",
    entity: "1v0",
    rate: "NaN",
    layers: '[null, {"x": 5}, {"x": "At.x", "y": "At.y", "color": "At.x", "shape": "cells"}]',
    plots: '[1, "SELECT R.v"]',
  });
  await expect(page.getByTestId("drawn")).toContainText("3 entities");
  for (const [tick, v] of [1e18, 1e18 + 256, 1.7e308, -1.7e308, NaN, 5e-324].entries()) {
    await world.execute("UPDATE R.v = $v", { v });
    await world.tick();
    await expect(labelled(page, "SELECT R.v")).toContainText(`at tick ${tick + 1}`);
  }
});

test("columns are picked from sparse components too", async ({ page, open, world }) => {
  await world.execute(`CREATE COMPONENT Cell (x i32, y i32) STORAGE sparse; CREATE COMPONENT Grass (height f32) STORAGE indexed;
    SPAWN 400 OF Cell {x: index % 20, y: index / 20}, Grass {height: index}`);
  await open({ world: "default" });
  await expect(labelled(page, "colour")).toHaveValue("Grass.height");
  await expect(labelled(page, "Shape")).toHaveValue("cells");
});
