import { expect } from "@playwright/test";
import { button, labelled, test } from "../support/explorer.js";
import { example, failure } from "../support/orreryd.js";

test("the schema's statements declare the same world again", async ({
  page,
  open,
  client,
  world,
}) => {
  await world.execute(`${example("arena/arena.orr")}; CREATE COMPONENT "a ""b""" (d date = '2024-03-05', s string = 'it''s', v u8[2] = [1, 2], b bytes = x'00ff', f f64 = -1 / 0.0) STORAGE sparse TRACKED;
    CREATE KIND Drone (Position, AUTO Health {hp: 5}, OPTIONAL Velocity); ALTER WORLD RANDOM PER SYSTEM;
    LET $n = 2.0; LET $who = 'a\nb'; CREATE SYSTEM slow EVERY 3 TICKS ON ERROR SKIP DISABLE { UPDATE Arena.speed = 5 / $n + length($who) -- why\n }; DESTROY ALL`);
  await open({ world: "default", tab: "schema" });
  await expect(labelled(page, "Queries")).toBeVisible();
  const statements = (await page.getByRole("main").locator("pre").allTextContents()).join("\n");
  await (await client.create("copy")).execute(statements);
  await open({ page: "compare", left: "default", right: "copy" });
  await expect(page.getByText("They are the same")).toBeVisible();
});

test("a world that pauses says why, and its system can be mended", async ({
  page,
  open,
  world,
}) => {
  await world.execute(
    "CREATE RESOURCE R (n i32); CREATE COMPONENT P (x f64); SPAWN 1000 OF P; CREATE SYSTEM fine { UPDATE P.x += 1 }; CREATE SYSTEM divide { UPDATE R.n = 1 / R.n }",
  );
  await open({ world: "default", tab: "stats" });
  await button(page, "Run").click();
  await expect(page.getByText("Paused, because the system divide failed.")).toBeVisible();
  await expect(page.getByRole("alert")).toContainText("division by zero");

  await page.getByRole("link", { name: "See the system" }).click();
  await page.getByRole("link", { name: "Edit divide" }).click();
  await expect(page.getByRole("textbox", { name: "Statements" })).toHaveText(
    "CREATE OR REPLACE SYSTEM divide { UPDATE R.n = 1 / R.n };",
  );
  await page.getByRole("link", { name: "Stats" }).click();
  await labelled(page, "Enable divide").click();
  await button(page, "Step").click();
  await expect(page.getByText("Paused, because")).toBeHidden();
  await expect(page.getByRole("row", { name: /^fine/ })).toHaveText(/[1-9][\d.]* [µm]s/);
  await expect(page.getByRole("group", { name: "Archetypes" }).getByRole("row").last()).toHaveText(
    /^P1,00012 B[\d.]+ KiB$/,
  );
});

test("a call that keeps the world busy is listed, and can be cancelled", async ({
  page,
  open,
  world,
}) => {
  const endless = failure(
    world.execute("SPAWN; LET $n = 0; REPEAT 1000000000 { REPEAT 1000000000 { UPDATE $n += 1 } }"),
  );
  await open({ world: "default", tab: "stats" });
  await button(page.getByRole("row", { name: /REPEAT/ }), "Cancel").click();
  expect(await endless).toMatch(/^CANCELLED_BY_ADMIN/);
});
