import { expect } from "@playwright/test";
import { enter, expectAccessible, labelled, test } from "../support/explorer.js";
import { example } from "../support/orreryd.js";

test("a player joins, steers, shoots and chats, also after a restart", async ({
  page,
  open,
  server,
}) => {
  await server.guard();
  const world = await (await server.connect()).create("arena");
  await world.execute(`${example("arena/arena.orr")}; DESTROY ALL`);
  const mine = async (column: string) =>
    (await world.query(`SELECT ${column} WHERE Account.user = 'ann'`)).item();
  await open();
  await page.goto(`${server.url}arena`);
  await enter(labelled(page, "Token"), "root");
  await expect(page.getByRole("alert")).toContainText("no player's token");
  await enter(labelled(page, "Token"), server.playerToken("ann arena"));
  await expect(page.getByText("100 gold, 0 points")).toBeVisible();
  await expectAccessible(page);

  await page.keyboard.down("ArrowRight");
  await expect.poll(() => mine("Velocity.x")).toBe(20);
  await page.keyboard.up("ArrowRight");
  await expect.poll(() => mine("Velocity.x")).toBe(0);
  await world.execute(
    "UPDATE Position = [100, 100]; SPAWN Position {x: 120, y: 100}, Health {hp: 50}",
  );
  await world.start(30);
  await page.keyboard.press("Space");
  await expect(page.getByRole("log")).toHaveText("ann hit a drone");
  await expect(page.getByRole("listitem")).toHaveText(["ann: 1"]);

  await server.stop("SIGKILL");
  await expect(page.getByRole("alert")).toHaveText("Reconnecting…");
  await server.start();
  await enter(labelled(page, "Say something"), "<b>hi</b>");
  const bob = await (
    await server.connect({ token: server.playerToken("bob arena") })
  ).open("arena");
  await expect(page.getByRole("log")).toContainText("ann: <b>hi</b>");
  await bob.call("say", "hello");
  await expect(page.getByRole("log").locator("p")).toHaveText([
    "ann hit a drone",
    "ann: <b>hi</b>",
    "bob: hello",
  ]);

  await page.goto("about:blank");
  await expect.poll(() => mine("has(Position)")).toBe(false);
});
