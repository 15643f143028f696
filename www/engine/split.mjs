/**
 * Moves what a first result does not need into a second WebAssembly file. A call to a moved function fetches and
 * links that file (`deferred.ts`), so the choice below affects only what is downloaded when.
 */
import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { takeTables } from "./tables.mjs";

/** Its versions differ in how they name what they import. */
const BINARYEN = "version 121";
const FEATURES = [
  "threads",
  "simd",
  "bulk-memory",
  "nontrapping-float-to-int",
  "reference-types",
  "multivalue",
].map((feature) => `--enable-${feature}`);

const anyOf = (patterns) => new RegExp(patterns.map(({ source }) => source).join("|"));

/** The modules that a first result does not need. */
const LATER = anyOf([
  /(?<![\w:])(hdf5_pure\w*|calamine|quick_xml|zip|zopfli)::/,
  /cellsift::(benchmark::(?!verdicts)|robustness::|analysis::(share::(?!tables)|compare::|rebase::))/,
  /cellsift_enrich::|cellsift_input::io::(cells|workbook)::/,
  /cellsift_methods::(carseq|cedar|count_model|cssam|deseq2|hire|islet|lrcde|scadie|tca|unico)::/,
  /cellsift_proportions::proportions::(agreement|deconf|dwls|icedt|music|svr)::/,
  /zlib_rs::deflate::|chardetng::InnerCandidate|encoding_rs::variant::.*decode_to_/,
  /cellsift_simulate::(cells::|pilot::|scenario::Scenario>::draw_from_cells)/,
  /cellsift::analysis::outcome::Outcome>::write_record|cellsift_proportions::.*Matched>::from_cells/,
]);
/** The calls of `src/page` that wait for a click on the results, or belong to another section. */
const LATER_CALLS = anyOf([
  /(Port|Engine)>::\w*(project|pathway|check|consensus|agreement|benchmark|experiment|lesson|_plan)/,
  /(Port|Engine)>::((excel|profiles|report|table)_file|tested_mix|equivalent_command|pair_scatter|fit_facts|manhattan)/,
  /(Port|Engine)>::(lab_catalogue|fit_study|simulate_from|sample_overview|cell_columns)/,
  /(Port|Engine)>::explore_(gene|known|sample_map|top_genes)/,
]);
const OF_LATER_MODULE = new RegExp(`^<?(${LATER.source})`);

/** Generic code and traits' methods go with their callers: the recipe, for one, holds every method's options. */
const isLaterCallee = (name) =>
  LATER_CALLS.test(name) || (OF_LATER_MODULE.test(name) && !name.includes(" as "));
/**
 * An export, or a function in the table, has no known caller. Identical functions share one name, so one that
 * drops a value may serve any type, whichever it is named after.
 */
const isLaterRoot = (name) =>
  LATER_CALLS.test(name) || (LATER.test(name) && !/drop_in_place|serde|schemars/.test(name));

/** Binaryen's form of a name, with escapes and the hashes of crates, as Rust would write it. */
const readable = (name) =>
  name
    .replace(/\\(..)/g, (_, code) => String.fromCharCode(Number.parseInt(code, 16)))
    .replace(/\[[0-9a-f]{12,}\]/g, "");

function neededAtOnce(module) {
  const graph = execFileSync("wasm-opt", [...FEATURES, "--print-call-graph", "--quiet", module], {
    encoding: "utf8",
    maxBuffer: 1e9,
  });
  const lines = (pattern) => [...graph.matchAll(pattern)];
  const calls = new Map();
  for (const [, caller, callee] of lines(/^ {2}"(.+)" -> "(.+)"; \/\/ call$/gm))
    calls.set(caller, [...(calls.get(caller) ?? []), callee]);
  // Exported functions are grey, and those called through the table are rounded.
  const roots = lines(/^ {2}"(.+)" \[style="filled(?:, rounded"|", fillcolor="gray")/gm).map(
    ([, name]) => name,
  );
  const needed = new Set(roots.filter((name) => !isLaterRoot(readable(name))));
  for (const name of needed)
    for (const callee of calls.get(name) ?? []) if (!isLaterCallee(readable(callee))) needed.add(callee);
  return needed;
}

/** Splits the module in `site`, unless it is split already. `map` is the path of its linker's map. */
export async function split(site, map) {
  const [module, gluePath] = [join(site, "cellsift_bg.wasm"), join(site, "cellsift.js")];
  const [glue, imports] = [await readFile(gluePath, "utf8"), '"./cellsift_bg.js": import0,'];
  if (glue.includes("later.placeholders")) return;
  if (!spawnSync("wasm-split", ["--version"]).stdout?.includes(BINARYEN))
    throw new Error(`splitting the page's program needs Binaryen's ${BINARYEN}, which ./dev installs`);
  if (!glue.includes(imports)) throw new Error("wasm-bindgen's glue has changed its form");

  const scratch = await mkdtemp(join(tmpdir(), "cellsift-"));
  const [list, second] = [join(scratch, "needed.txt"), join(scratch, "later.wasm")];
  // Like functions have like names, and compress better side by side.
  execFileSync("wasm-opt", [...FEATURES, "--debuginfo", "--reorder-functions-by-name", module, "-o", module]);
  await writeFile(list, [...neededAtOnce(module)].join("\n"));
  execFileSync("wasm-split", [...FEATURES, module, "--keep-funcs", `@${list}`, "-o1", module, "-o2", second]);
  const first = await readFile(module);
  const bytes = Buffer.concat([await readFile(second), takeTables(first, await readFile(map, "utf8"))]);
  await writeFile(module, first);
  execFileSync("wasm-opt", [...FEATURES, "-O1", "--reorder-locals", module, "-o", module]);
  await rm(scratch, { recursive: true });

  // The hash keeps a page from linking another version's code.
  const path = `data/later-${createHash("sha256").update(bytes).digest("hex").slice(0, 16)}.wasm`;
  await writeFile(join(site, path), bytes);
  await writeFile(
    gluePath,
    `${glue.replace(imports, `${imports} placeholder: later.placeholders,`)}
import { deferred } from "./app/deferred.js";
export const later = deferred({
  address: new URL("${path}", import.meta.url), exports: () => wasm, keep: keepDeferred, kept: keptDeferred,
});
`,
  );
}
