import { execSync } from "node:child_process";
import { defineConfig } from "@playwright/test";

const executablePath =
  process.env.ORRERY_CHROMIUM ?? execSync("command -v chromium || true").toString().trim();

export default defineConfig({
  outputDir: "../build/playwright",
  reporter: "line",
  forbidOnly: process.env.CI !== undefined,
  workers: 1,
  timeout: 120_000,
  expect: { timeout: 20_000 },
  use: {
    viewport: { width: 1280, height: 800 },
    actionTimeout: 20_000,
    screenshot: "only-on-failure",
    launchOptions: { executablePath, args: ["--disable-gpu", "--disable-quic"] },
  },
  projects: [
    { name: "TypeScript", testDir: "typescript" },
    { name: "Browser", testDir: "browser" },
    { name: "Benchmark", testDir: "bench" },
  ],
});
