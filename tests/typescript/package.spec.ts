import { readFileSync, writeFileSync } from "node:fs";
import { expect } from "@playwright/test";
import { ROOT, test } from "../support/orreryd.js";

test("the manual's examples check and run, outside the tree, with the packed package", ({
  server,
}) => {
  const page = readFileSync(`${ROOT}/docs/typescript.md`, "utf8");
  const program = [...page.matchAll(/^```ts\n([^]*?)^```/gm)].map(([, block]) => block).join("\n");
  const printed = [...program.matchAll(/console\.log.*\/\/ (.*)/g)].map(([, line]) => line);
  expect(printed.length).toBeGreaterThan(5);
  writeFileSync(
    `${server.directory}/manual.mts`,
    program.replace("http://localhost:7412", server.url),
  );
  const output = server.shell(`
    mkdir -p node_modules/orrery
    tar -xzf "$(npm pack --silent --ignore-scripts --cache cache '${ROOT}/client/typescript')" -C node_modules/orrery --strip-components 1
    ln -s '${ROOT}'/node_modules/{ws,@bufbuild} node_modules
    '${ROOT}/node_modules/.bin/tsc' --strict --skipLibCheck --target es2022 --module nodenext manual.mts >&2
    node manual.mjs`);
  expect(output.split("\n")).toEqual(printed);
});
