import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { expect } from "@playwright/test";
import { button, expectAccessible, labelled, test } from "../support/explorer.js";
import { Orreryd } from "../support/orreryd.js";

test("a cluster's owners and standbys are shown, through a move and a failover", async ({
  page,
  open,
  server,
}) => {
  // Below the ports that the system hands out.
  const port = randomInt(30_000, 32_000);
  const [clients, peers] = [`http://127.0.0.1:${port}`, `http://127.0.0.1:${port + 1}`];
  const etcd = spawn(
    "etcd",
    [
      `--data-dir=${server.directory}/etcd`,
      `--listen-client-urls=${clients}`,
      `--advertise-client-urls=${clients}`,
      `--listen-peer-urls=${peers}`,
      `--initial-advertise-peer-urls=${peers}`,
      `--initial-cluster=default=${peers}`,
    ],
    { stdio: "ignore" },
  );
  const flags = ["--etcd", `127.0.0.1:${port}`, "--blobs", `${server.directory}/blobs`, "--node"];
  const other = new Orreryd();
  try {
    await server.start(...flags, "near", "--lease", "1m");
    await other.start(...flags, "far");
    const world = await (await server.connect()).open();
    await open();
    const row = labelled(page, "Worlds").getByRole("row", { name: /default/ });
    await expect(row).toContainText(/near\s*far · in step/);
    await expect(labelled(page, "Nodes").getByRole("row", { name: /far/ })).toContainText("up");
    await button(page, "Move default").click();
    await expectAccessible(page);
    await button(page.getByRole("dialog"), "Move").click();
    await expect(row).toContainText(/far\s*near · in step/);

    await row.getByRole("link").click();
    await world.execute("SPAWN 3");
    await expect(labelled(page, "Clock")).toContainText("3 entities");
    await other.stop("SIGKILL");
    await world.execute("SPAWN 4");
    await expect(labelled(page, "Clock")).toContainText("7 entities");
    await page.getByRole("link", { name: "Orrery" }).click();
    await expect(row).toContainText(/near\s*none/);
    expect(await server.stop()).toBe(0);
  } finally {
    await other.remove();
    etcd.kill("SIGKILL");
  }
});
