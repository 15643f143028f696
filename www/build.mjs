// Bundles the page beside the WebAssembly module. Trunk runs this; after a page-only edit it is enough on its own.
import { cp, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";
import { split } from "./engine/split.mjs";
import { writeManual } from "./manual.mjs";
import { writeLibraryNotice } from "./notices.mjs";
import { release } from "./offline/release.mjs";

const source = import.meta.dirname;
const site = process.env.TRUNK_STAGING_DIR ?? join(source, "../dist");

await rm(join(site, "app"), { recursive: true, force: true });
const { metafile } = await build({
  absWorkingDir: source,
  entryPoints: { main: "main.tsx", worker: "engine/worker.ts", deferred: "engine/deferred.ts" },
  outdir: join(site, "app"),
  bundle: true,
  splitting: true,
  minify: true,
  metafile: true,
  format: "esm",
  target: ["chrome111", "firefox115", "safari17"],
  logLevel: "warning",
});

// The command line holds the second folder's tables, so they are in its crate.
for (const folder of [join(source, "data"), join(source, "../crates/proportions/data")]) {
  for (const file of await readdir(folder)) {
    if (!/^(build|organs)/.test(file)) await cp(join(folder, file), join(site, "data", file));
  }
}

await writeManual(site);
await writeLibraryNotice(site, Object.keys(metafile.inputs));

// `./dev serve` sets this, so that a reload always shows the latest build, and a profile names its functions.
const development = Boolean(process.env.CELLSIFT_DEVELOPMENT);
const target = process.env.CARGO_TARGET_DIR ?? join(source, "../target/page");
const map = join(target, "wasm32-unknown-unknown", process.env.TRUNK_PROFILE ?? "release", "cellsift.map");
if (!development) await split(site, map);
await release(site, { development });
