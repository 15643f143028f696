/** The licences of cellsift and of every library that is compiled or bundled into the site, in one text file. */
import { execFileSync } from "node:child_process";
import { readdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

const ROOT = join(import.meta.dirname, "..");
const TARGET = "wasm32-unknown-unknown";
const LICENCE_FILE = /^(licen[cs]e|copying|copyright|notice|unlicense)/i;

const cargo = (...parameters) =>
  execFileSync("cargo", [...parameters, "--no-default-features"], {
    cwd: ROOT,
    encoding: "utf8",
    maxBuffer: 1e8,
  });

function crates() {
  const tree = cargo("tree", "--target", TARGET, "--edges", "normal,no-proc-macro", "--prefix", "none");
  const linked = new Set(tree.split("\n").map((line) => line.split(" ", 2).join(" ")));
  return JSON.parse(cargo("metadata", "--format-version", "1", "--filter-platform", TARGET))
    .packages.filter(({ name, version, source }) => source && linked.has(`${name} v${version}`))
    .map(({ manifest_path, ...crate }) => ({ ...crate, folder: dirname(manifest_path) }));
}

/** `inputs` are the paths of the bundle's source files. */
function packages(inputs) {
  const folders = new Set(
    inputs.flatMap((path) => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
  );
  const about = async (path) => {
    const folder = join(import.meta.dirname, path);
    return { ...JSON.parse(await readFile(join(folder, "package.json"), "utf8")), folder };
  };
  return Promise.all([...folders].sort().map(about));
}

async function licencesIn(folder) {
  const files = (await readdir(folder, { withFileTypes: true })).filter(
    (entry) => entry.isFile() && LICENCE_FILE.test(entry.name) && !entry.name.endsWith("NOTICE.md"),
  );
  return Promise.all(files.map(async ({ name }) => (await readFile(join(folder, name), "utf8")).trim()));
}

export async function writeLibraryNotice(site, inputs) {
  const { version } = JSON.parse(cargo("metadata", "--format-version", "1", "--no-deps")).packages[0];
  const own = { name: "cellsift", version, license: "MIT OR Apache-2.0", folder: ROOT };
  const [lines, usersOf] = [[], new Map()];
  for (const { name, version, license, authors = [], folder } of [
    own,
    ...(await packages(inputs)),
    ...crates(),
  ]) {
    const by =
      authors.length > 0 ? `, by ${authors.map((author) => author.replace(/\s*<.*/, "")).join(", ")}` : "";
    lines.push(`${name} ${version}${by}: ${license}`);
    for (const text of await licencesIn(folder)) usersOf.set(text, [...(usersOf.get(text) ?? []), name]);
  }
  const parts = [
    "This site is made of cellsift, the libraries below, and Rust's standard library (The Rust Project Contributors: MIT OR Apache-2.0).",
    lines.join("\n"),
    ...[...usersOf].map(([text, names]) => `==== ${names.join(", ")} ====\n\n${text}`),
  ];
  await writeFile(join(site, "data/libraries.NOTICE.txt"), `${parts.join("\n\n")}\n`);
}
