import { expect, type Page } from "@playwright/test";
import { button, downloaded, labelled, test } from "../support/explorer.js";

const STATEMENTS = { world: "default", tab: "statements" };

function editorOf(page: Page) {
  return page.getByRole("textbox", { name: "Statements" });
}

async function write(page: Page, text: string): Promise<void> {
  await editorOf(page).press("Control+a");
  await page.keyboard.insertText(text);
}

async function execute(page: Page, text: string): Promise<void> {
  await write(page, text);
  await page.keyboard.press("Control+Enter");
}

test("a first model is written, run, recalled and explained", async ({ page, open, world }) => {
  await open(STATEMENTS);
  await button(page, "Write a first model for me").click();
  await expect(editorOf(page).locator(".token-keyword").first()).toHaveText("CREATE");
  await button(page, "Execute").click();
  await expect(page.getByRole("status")).toHaveText(
    "Committed as revision 1: 1,000 entities touched, 1,000 spawned.",
  );

  await execute(page, "SELECT count(*) AS n WITH Position");
  const result = labelled(page, "Result");
  await expect(result.getByRole("cell").last()).toHaveText("1000");
  await world.execute("SPAWN Position");
  await expect(result.getByRole("cell").last()).toHaveText("1001");
  await labelled(page, "Live").uncheck();
  await world.execute("SPAWN Position");
  await expect(labelled(page, "Clock")).toContainText("1,002 entities");
  await expect(result.getByRole("cell").last()).toHaveText("1001");

  await editorOf(page).press("Alt+ArrowUp");
  await expect(editorOf(page)).toContainText("SPAWN 1000 OF");
  await labelled(page, "History").selectOption({ index: 1 });
  await expect(editorOf(page)).toHaveText("SELECT count(*) AS n WITH Position");
  await write(page, "SPAWN; DESTROY WITH Position");
  await button(page, "Explain").click();
  await expect(labelled(page, "Plan")).toContainText("scan 1002 entities");
  expect((await world.query("SELECT count(*)")).item()).toBe(1002n);
});

test("completion knows the schema", async ({ page, open, world }) => {
  await world.execute(
    'CREATE COMPONENT Position (x f32, "y y" f32); CREATE PROCEDURE reward($n i32) { SPAWN }',
  );
  await open(STATEMENTS);
  const complete = async (typed: string, first: string | RegExp): Promise<void> => {
    await editorOf(page).pressSequentially(typed);
    await expect(page.getByRole("listbox").getByRole("option").first()).toHaveText(first);
    await page.waitForTimeout(150); // The list ignores keys when it has just opened.
    await page.keyboard.press("Tab");
  };
  await complete("sel", "SELECT");
  await complete(" Pos", /^Position/);
  await complete(".y", "y yf32");
  await complete("; CALL r", "reward($n i32)");
  await expect(editorOf(page)).toHaveText('SELECT Position."y y"; CALL reward(');
});

test("errors and warnings are marked in place, while typing and after a run", async ({
  page,
  open,
  world,
}) => {
  await world.execute("CREATE COMPONENT Position (x f64); SPAWN Position");
  await open(STATEMENTS);
  const [errors, warnings] = [
    page.locator(".cm-lintRange-error"),
    page.locator(".cm-lintRange-warning"),
  ];
  const marked = async (marks: typeof errors) => (await marks.allTextContents()).join("");
  await write(page, `SELECT 1;\n\tSELECT '\u{1f600}${"é".repeat(90)} Postion', Postion.x`);
  await expect.poll(() => marked(errors)).toBe("Postion");
  await expect(
    page.locator(".token-string .cm-lintRange-error, .cm-lintRange-error .token-string"),
  ).toHaveCount(0);
  await errors.hover();
  await expect(page.locator(".cm-tooltip-lint")).toContainText("did you mean Position?");
  await write(page, "CREATE COMPONENT New;\nSPAWN New;\nSELEC 1");
  await expect.poll(() => marked(errors)).toBe("SELEC");
  await write(page, "UPDATE Position.x = -Position.x^2");
  await expect.poll(() => marked(warnings)).toBe("-Position.x^2");
  expect((await world.query("SELECT 1")).revision).toBe(1n);

  await execute(page, "SPAWN;\nSELECT 1 / (count(*) - 2)");
  await expect(page.getByRole("alert")).toContainText("line 2: division by zero");
  await expect.poll(() => marked(errors)).toContain("1 / (count(*) - 2");
});

test("a link shows its result again, and never writes", async ({ page, open, world }) => {
  await open(STATEMENTS);
  await execute(page, "SELECT 6 * 7 AS answer");
  await expect(page).toHaveURL(/shown=/);
  await page.reload();
  await expect(page.getByRole("cell", { name: "42" })).toBeVisible();
  await expect(editorOf(page)).toHaveText("SELECT 6 * 7 AS answer");

  await open({ ...STATEMENTS, shown: "SPAWN" });
  await expect(page.getByRole("alert")).toContainText(
    "the link's statements write, so they were not run",
  );
  await open({
    world: "default",
    plots: '["SPAWN"]',
    layers: '[{"x": "1", "y": "1", "filter": "; SPAWN"}]',
  });
  await expect(page.getByRole("alert")).toHaveCount(2);
  expect((await world.query("SELECT 1")).revision).toBe(0n);
});

test("a long script can be stopped, and leaves no trace", async ({ page, open, world }) => {
  await open(STATEMENTS);
  await execute(
    page,
    "SPAWN; LET $n = 0; REPEAT 1000000000 { REPEAT 1000000000 { UPDATE $n += 1 } }",
  );
  await button(page, "Stop").click();
  await expect(page.getByRole("alert")).toContainText("cancelled");
  expect((await world.query("SELECT count(*)")).item()).toBe(0n);
});

test("a million rows scroll to their end, and stay live", async ({ page, open, world }) => {
  await world.execute("CREATE COMPONENT P (n i32); SPAWN 1000000 OF P {n: index}");
  await open({ ...STATEMENTS, shown: "SELECT id, P" });
  const result = labelled(page, "Result");
  await expect(page.getByTestId("rows")).toContainText("1,000,000 rows");
  await expect(result.getByRole("row").nth(5)).toBeVisible();
  const last = Number(await result.getByRole("row").last().getAttribute("aria-rowindex"));
  await result.press("PageDown");
  await expect(result.getByRole("row").nth(1)).toHaveAttribute("aria-rowindex", String(last + 1));
  await result.press("End");
  await expect(result.getByRole("row").last()).toHaveText(/^1,000,000\s*999999v1\s*999999$/);
  await world.execute("UPDATE P.n += 1");
  await expect(result.getByRole("cell").last()).toHaveText("1000000");
  expect(await result.getByRole("row").count()).toBeLessThan(50);
});

test("CSV is as the command line writes it", async ({ page, open, server, world }) => {
  await world.execute(`CREATE COMPONENT T (s string, f f32, big i64, b bytes, d date, v string[2], e entity);
    SPAWN T {s: '=1+1', f: 0.1, big: -9223372036854775807, b: x'fbff'}; SPAWN T {s: 'a,"b"\n', f: 0 / 0.0, e: @0v1};
    SPAWN T {f: -1 / 0.0}; SPAWN T {s: '''@x', f: 1.5}; SPAWN T {s: 'NA', f: 2.5}; SPAWN 5000 OF T {s: ' é', f: index + 0.5}`);
  const select = 'SELECT id, T, 1 AS "=x"';
  await open({ ...STATEMENTS, shown: select });
  const saved = (await downloaded(page, button(page, "CSV"))).toString().split("\n");
  expect(saved).toEqual([...server.shell(`orrery -o csv query '${select}'`).split("\n"), ""]);
});
