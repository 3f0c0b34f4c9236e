// usage: node bundle.js FOLDER
// Writes the files that orreryd serves: the explorer, the arena's page, and the licences of what they contain.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const [, , folder] = process.argv;
if (folder === undefined) throw new Error("name the folder to write to");
const outdir = path.resolve(folder);
const root = fileURLToPath(new URL("../..", import.meta.url));

const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: {
    index: "client/explorer/src/index.html",
    icon: "client/explorer/src/icon.svg",
    explorer: "client/explorer/src/main.tsx",
    arena: "client/examples/arena/web/index.html",
    "arena-game": "client/examples/arena/web/main.ts",
  },
  loader: { ".html": "copy", ".svg": "copy", ".orr": "text" },
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  legalComments: "none",
  metafile: true,
  logLevel: "warning",
});

const packages = new Set(
  Object.keys(metafile.inputs).flatMap(
    (input) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? [],
  ),
);
const notices = [...packages].sort().map((folder) => {
  const read = (/** @type {string} */ name) => readFileSync(path.join(root, folder, name), "utf8");
  const { name, version, license } = JSON.parse(read("package.json"));
  const files = readdirSync(path.join(root, folder)).filter((file) => /^licen[cs]e/i.test(file));
  return [`${name} ${version}, under ${license}`, ...files.map(read)].join("\n\n");
});
writeFileSync(path.join(outdir, "licenses.txt"), notices.join(`\n${"-".repeat(80)}\n`));
