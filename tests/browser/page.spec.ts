// What holds on every screen.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect } from "@playwright/test";
import { quoteName } from "orrery";
import { button, enter, expectAccessible, labelled, test } from "../support/explorer.js";
import { example } from "../support/orreryd.js";

const MODEL = `${example("in_turn/transforms.orr")}; CREATE RESOURCE Sky (glow f32 = 0.5, on bool)`;

/** Each screen's link, and some text that it has once it is loaded. */
const SCREENS: [Record<string, string>, string | RegExp][] = [
  [{}, "Back up"],
  [{ page: "compare", left: "default", right: "default" }, "They are the same"],
  [{ world: "default", entity: "1v1", plots: '["SELECT count(*)"]' }, "at tick 0"],
  [{ world: "default", tab: "entities", entity: "0v1" }, "Referred to by"],
  [{ world: "default", tab: "entities", tree: "Parent.entity", open: "0v1" }, "1v1"],
  [{ world: "default", tab: "statements", shown: "SELECT * -- all" }, /\d+ rows/],
  [{ world: "default", tab: "schema" }, "Procedures"],
  [{ world: "default", tab: "stats" }, "Archetypes"],
];

for (const [colorScheme, width] of [
  ["light", 1280],
  ["dark", 375],
] as const) {
  test(`every screen is accessible and fits, in ${colorScheme} at ${width} pixels`, async ({
    page,
    open,
    world,
  }) => {
    await world.execute(MODEL);
    await page.setViewportSize({ width, height: 800 });
    await page.emulateMedia({ colorScheme });
    for (const [link, text] of SCREENS) {
      await open(link);
      await expect(page.getByText(text).first()).toBeVisible();
      await expectAccessible(page);
    }
    await open();
    await button(page, "New world").press("Enter");
    await expectAccessible(page);
    await page.keyboard.press("Escape");
    await expect(button(page, "New world")).toBeFocused();
    await button(page, /^Use the .* theme$/).click();
    await page.reload();
    await expect(page.locator("html")).not.toHaveAttribute("data-theme", colorScheme);
  });
}

test("it asks for a token, keeps it out of URLs, and shows a reader no control that writes", async ({
  page,
  open,
  server,
  world,
}) => {
  await world.execute(MODEL);
  const [token = ""] = await server.guard("viewer read");
  const urls: string[] = [];
  page
    .on("request", (request) => urls.push(request.url()))
    .on("websocket", (socket) => urls.push(socket.url()));
  await open({ world: "default" });
  await expect(labelled(page, "Token")).toBeFocused();
  await expectAccessible(page);
  await enter(labelled(page, "Token"), "wrong");
  await expect(page.getByRole("alert")).toContainText("doesn't know this token");
  await enter(labelled(page, "Token"), server.playerToken("ann"));
  await expect(page.getByRole("alert")).toContainText("a player's token");
  await enter(labelled(page, "Token"), token);
  await expect(labelled(page, "Clock")).toContainText("read only");

  for (const [link, text] of SCREENS) {
    await open(link);
    await expect(page.getByText(text).first()).toBeVisible();
    await expect(
      button(
        page,
        /^(New world|Restore|Fork|Drop|Run|Step|Spawn|Destroy|Add$|Change|Remove [A-Z])/,
      ),
    ).toHaveCount(0);
    await expect(
      page
        .getByRole("slider")
        .or(page.getByLabel(/^(Sky\.|Local\.|Name$|Enable|Ticks a)/))
        .or(page.getByRole("link", { name: /^Edit/ })),
    ).toHaveCount(0);
    urls.push(page.url());
  }
  expect(urls.filter((url) => url.includes(token))).toEqual([]);
  await open({ world: "default", tab: "statements", text: "SPAWN" });
  await button(page, "Execute").click();
  await expect(page.getByRole("alert")).toContainText("you may only read this world");

  server.shell(": >tokens");
  server.signal("SIGHUP");
  await expect(page.getByText("was revoked")).toBeVisible();
  await enter(labelled(page, "Token"), "root");
  await expect(button(page, "Step")).toBeVisible();
  await button(page, "Sign out").click();
  await page.reload();
  await expect(labelled(page, "Token")).toBeVisible();
});

test("it says when the server is gone, sends nothing meanwhile, and goes on after a restart", async ({
  page,
  open,
  server,
  world,
}) => {
  await world.execute(MODEL);
  await open({ world: "default", entity: "0v1", plots: '["SELECT count(*)"]' });
  await expect(page.getByText("at tick 0")).toBeVisible();
  await button(page, "Step").click();
  await expect(page.getByText("at tick 1")).toBeVisible();
  await server.stop("SIGKILL");
  await expect(page.getByText("Disconnected.")).toBeVisible();
  await button(page, "Step").click();
  await expect(page.getByText("not connected, so nothing was sent")).toBeVisible();

  await server.start();
  await expect(page.getByText("Disconnected.")).toBeHidden();
  await world.execute("DESTROY WITH Parent; UPDATE Spin.rate = 7, name = 'star'");
  await button(page, "Step").click();
  await expect(labelled(page, "Spin.rate")).toHaveValue("7");
  await expect(page.getByTestId("drawn")).toHaveText(/^1 entity/);
  await expect(labelled(page, "SELECT count(*)")).toContainText("1at tick 2");
});

test("nothing is polled for", async ({ page, open, world }) => {
  await world.execute(MODEL);
  let sent = "";
  page.on("websocket", (socket) =>
    socket.on("framesent", ({ payload }) => (sent += payload.toString())),
  );
  await open({ world: "default", entity: "0v1", plots: '["SELECT count(*)"]' });
  await expect(labelled(page, "Referred to by").getByRole("link")).toHaveCount(4);
  await expect(page.getByTestId("drawn")).toHaveText(/^[1-9]/);
  for (let tick = 1; tick <= 20; tick++) {
    await world.tick();
    await expect(page.getByTestId("tick")).toHaveText(String(tick));
    if (tick === 5) sent = "";
  }
  // Each request names its world, and credit doesn't.
  expect(sent).not.toContain("default");
});

test("a world's text stays text", async ({ page, open, client, world }) => {
  const markup = `<img src=x onerror="alert(1)"><b>'"&amp;`;
  const name = quoteName(markup);
  await world.execute(
    `CREATE COMPONENT ${name} (x f32, y f32, ${name} string, up ref); CREATE RESOURCE ${quoteName(`R${markup}`)} (${name} i32);
     LET $e = SPAWN ${name} {${name}: $markup} NAMED $markup; SPAWN ${name} {x: 1, y: 1, up: $e, ${name}: 'a\u202eb\n'};
     CREATE SYSTEM ${name} { REQUIRE false ELSE $markup }`,
    { markup },
  );
  await world.tick().catch(() => undefined);
  await client.create("empty");
  const layers = JSON.stringify([{ x: `${name}.x`, y: `${name}.y`, color: `${name}.${name}` }]);
  const links: Record<string, string>[] = [
    { layers, entity: "0v1", plots: JSON.stringify([`SELECT name, 1 AS ${name}`]) },
    { tab: "entities", tree: `${name}.up`, open: "0v1" },
    { tab: "statements", shown: "SELECT *" },
    { tab: "schema" },
    { tab: "stats" },
    { page: "compare", left: "default", right: "empty" },
    { world: markup },
  ];
  for (const link of links) {
    await open(link.page ? link : { world: "default", ...link });
    await expect(
      page
        .locator(".workspace, .page")
        .getByText("<img src=x onerror")
        .filter({ visible: true })
        .first(),
    ).toBeVisible();
    await expect(page.getByRole("alert")).toHaveCount(link.page ? 0 : 1);
    await expect(page.locator("b, main img")).toHaveCount(0);
  }
  await open({ world: "default", tab: "statements", shown: `SELECT ${name}` });
  await expect(page.getByRole("cell", { name: "a\\u202eb\\n" })).toBeVisible();
});

test("a page of another origin can't connect until it is named", async ({ page, server }) => {
  const site = createServer((_, response) => response.end("another site"));
  await once(site.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${(site.address() as AddressInfo).port}`;
  await page.goto(origin);
  const opens = () =>
    page.evaluate(
      (url) =>
        new Promise((tell) =>
          Object.assign(new WebSocket(url), {
            onopen: () => tell(true),
            onerror: () => tell(false),
          }),
        ),
      `ws://127.0.0.1:${server.port}/ws`,
    );
  expect(await opens()).toBe(false);
  await server.start("--http-origin", origin);
  expect(await opens()).toBe(true);
  site.close();
});
