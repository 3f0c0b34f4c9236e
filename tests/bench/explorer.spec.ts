// Measures the explorer in Chromium, for explorer.cc. It prints each figure as `figure NAME SECONDS`.

import { setTimeout as sleep } from "node:timers/promises";
import { expect, type Page } from "@playwright/test";
import { labelled, test } from "../support/explorer.js";
import { example } from "../support/orreryd.js";

const SECONDS = 10;

function report(name: string, seconds: number): void {
  console.log(`figure ${name} ${seconds}`);
}

/** The p95 of the time from a key to the end of the frame after it. */
async function responseTo(page: Page, keys: string[]): Promise<number> {
  const delays = await page.evaluateHandle(() => {
    const delays: number[] = [];
    addEventListener("keydown", ({ timeStamp }) =>
      requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - timeStamp))),
    );
    return delays;
  });
  for (const end = Date.now() + SECONDS * 1000; Date.now() < end;) {
    for (const key of keys) await page.keyboard.press(key).then(() => sleep(130));
  }
  const sorted = (await delays.jsonValue()).sort((a, b) => a - b);
  return sorted[Math.floor(0.95 * sorted.length)]! / 1000;
}

test("100,000 asteroids at 30 Hz", async ({ page, open, world }) => {
  await world.execute(example("sun.orr", "asteroids.orr"));
  await world.start(30, { dt: 0.005 });
  await open({ world: "default" });
  await expect(page.getByTestId("drawn")).toContainText("100,001 entities");
  await sleep(3000);

  // An update counts as drawn if the picture is another than before.
  const drawn = await page.getByRole("application").evaluateHandle((canvas: HTMLCanvasElement) => {
    const context = canvas.getContext("2d")!;
    const [put, drawn] = [context.putImageData.bind(context), { count: 0, last: 0 }];
    context.putImageData = (image: ImageData) => {
      const line = new Int32Array(
        image.data.buffer,
        4 * image.width * (image.height >> 1),
        image.width,
      );
      const sum = line.reduce((sum, pixel) => (31 * sum + pixel) | 0, 0);
      [drawn.count, drawn.last] = [drawn.count + Number(sum !== drawn.last), sum];
      put(image, 0, 0);
    };
    return drawn;
  });
  const sample = async () => ({
    tick: Number((await world.query("SELECT tick")).item()),
    at: performance.now() / 1000,
    ...(await drawn.jsonValue()),
  });
  await labelled(page, "New plot").focus();
  const before = await sample();
  report("typing", await responseTo(page, ["a", "Backspace"]));
  const after = await sample();
  report("drawing", (after.at - before.at) / (after.count - before.count));
  report("ticking", (after.at - before.at) / (after.tick - before.tick));
});

test("a live table of a million moving rows", async ({ page, open, world }) => {
  await world.execute(
    "CREATE COMPONENT P (x f32, y f32, z f32); SPAWN 1000000 OF P; CREATE SYSTEM move { UPDATE P = P + 1 }",
  );
  await world.start(10);
  await open({ world: "default", tab: "statements", text: "SELECT id, P" });
  await page.getByRole("button", { name: "Execute" }).waitFor();
  const began = performance.now();
  await page.getByRole("button", { name: "Execute" }).click();
  await page.getByText("1,000,000 rows").waitFor();
  report("loading", (performance.now() - began) / 1000);
  await labelled(page, "Result").focus();
  report("scrolling", await responseTo(page, ["PageDown"]));
});
