import { AxeBuilder } from "@axe-core/playwright";
import { expect, type Locator, type Page } from "@playwright/test";
import { test as base } from "./orreryd.js";

type Open = (link?: Record<string, string>) => Promise<void>;

/** Each test also fails if the page throws, breaks its content policy, opens an alert, or asks another server for anything. */
export const test = base.extend<{ open: Open }>({
  open: async ({ page, server }, provide) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
    page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`));
    page.on(
      "request",
      (request) =>
        request.url().replace("blob:", "").startsWith(server.url) || faults.push(request.url()),
    );
    page.on(
      "console",
      (message) =>
        message.type() !== "error" ||
        message.text().startsWith("WebSocket connection to") ||
        faults.push(message.text()),
    );
    await provide(async (link = {}) => {
      await page.goto("about:blank");
      await page.goto(`${server.url}#${new URLSearchParams(link).toString()}`);
    });
    await page.close();
    expect(faults).toEqual([]);
  },
});

export function button(within: Page | Locator, name: string | RegExp): Locator {
  return within.getByRole("button", { name, exact: true });
}

export function labelled(within: Page | Locator, label: string): Locator {
  return within.getByLabel(label, { exact: true });
}

export async function enter(input: Locator, text: string): Promise<void> {
  await input.fill(text);
  await input.press("Enter");
}

/** The bytes of the file that a click saves. */
export async function downloaded(page: Page, target: Locator): Promise<Buffer> {
  const [download] = await Promise.all([
    page.waitForEvent("download", { timeout: 100_000 }),
    target.click(),
  ]);
  const parts: Buffer[] = [];
  for await (const part of await download.createReadStream()) parts.push(part as Buffer);
  return Buffer.concat(parts);
}

export async function expectAccessible(page: Page): Promise<void> {
  const { violations } = await new AxeBuilder({ page })
    .setLegacyMode()
    .withTags(["wcag2a", "wcag2aa", "wcag21aa"])
    .analyze();
  expect(
    violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
    ),
  ).toEqual([]);
  expect(
    await page.evaluate(() => document.documentElement.scrollWidth - innerWidth),
  ).toBeLessThanOrEqual(0);
}
