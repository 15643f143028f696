/** `./dev bench`: prints Markdown tables of times in the page and on the command line. */
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { launchChromium, serveSite } from "../../www/tests/site";
import { baseline, type Case, R_DESEQ2, SUITES } from "./cases";
import { timeInteractions } from "./interactions";
import { timeLessons, timePresets } from "./lab";
import { type Measure, timeCommand, timeDeseq2, timeProduct } from "./native";
import { openPage, timePage } from "./page";

const NAMES = [...Object.keys(SUITES), "interactions", "lessons", "presets"];
const HELP = `./dev bench [SUITE...] [--only TEXT] [--threads 2,1] [--where page,native] [--no-peer]
The suites are ${NAMES.join(", ")}; by default all but presets, largest (2 GB of disk)
and beyond (6 GB, and only with --where native).`;

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    only: { type: "string", default: "" },
    threads: { type: "string", default: "2,1" },
    where: { type: "string", default: "page,native" },
    "no-peer": { type: "boolean" },
    help: { type: "boolean" },
  },
});
if (flags.help || positionals.some((name) => !NAMES.includes(name))) {
  console.log(HELP);
  process.exit(flags.help ? 0 : 2);
}
const suites =
  positionals.length > 0
    ? positionals
    : NAMES.filter((name) => !["largest", "beyond", "presets"].includes(name));
const columns = flags.where
  .split(",")
  .flatMap((where) => flags.threads.split(",").map((threads) => ({ where, threads: Number(threads) })));

const time = (seconds: number) =>
  seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
const megabytes = (bytes?: number) => (bytes ? `${Math.round(bytes / 1e6)} MB` : "–");
const printRow = (cells: string[]) => console.log(`| ${cells.join(" | ")} |`);

function printHeader(title: string, cells: string[]) {
  console.log(`\n## ${title}\n`);
  printRow(cells);
  printRow(cells.map(() => "---"));
}

const [server, browser] = [await serveSite("dist"), await launchChromium()];
console.log(`${cpus().length} cores of ${cpus()[0]?.model}; Chromium ${browser.version()}.`);

let slowness = 1;
if (suites.includes("methods") && !flags["no-peer"]) {
  const deseq2 = timeDeseq2(baseline());
  slowness = (deseq2 ?? R_DESEQ2) / R_DESEQ2;
  console.log(
    deseq2
      ? `R's DESeq2 took ${time(deseq2)}, so R's times and the targets are scaled by ${slowness.toFixed(2)}.`
      : "R's DESeq2 is not installed, so R's times and the targets are not scaled.",
  );
}
const product =
  suites.includes("methods") && !flags["no-peer"] ? timeProduct(columns[0]?.threads ?? 2) : undefined;
if (product) console.log(`The bare matrix product took ${(1000 * product).toFixed(1)} ms natively.`);

/** The best of three short runs counts, or of two longer ones. Memory is the first run's, in a new tab. */
async function measure(
  item: Case,
  { where, threads }: (typeof columns)[number],
): Promise<Measure & { first: number }> {
  const page = where === "page" ? await openPage(browser, server.url, threads) : null;
  const once = async () => (page ? timePage(page, item) : timeCommand(item, threads));
  const started = performance.now();
  const first = await once();
  const later = [];
  if (performance.now() - started < 15_000 && !item.estimator) later.push(await once());
  if (later.length > 0 && first.seconds < 1) later.push(await once());
  await page?.context().close();
  return {
    ...first,
    first: first.seconds,
    seconds: Math.min(first.seconds, ...later.map(({ seconds }) => seconds)),
  };
}

for (const suite of suites.filter((name) => name in SUITES)) {
  const ratios = suite === "methods" ? ["Target", "R ÷ first column", "First column ÷ product"] : [];
  printHeader(suite, [
    "",
    ...columns.map(({ where, threads }) => `${where}, ${threads}`),
    "First run",
    ...flags.where.split(",").map((where) => `Memory, ${where}`),
    ...ratios,
  ]);
  for (const item of SUITES[suite]?.filter(({ name }) => name.includes(flags.only)) ?? []) {
    const results = [];
    for (const column of columns) results.push({ ...column, ...(await measure(item, column)) });
    const { seconds = 0, first = 0, threads } = results[0] ?? {};
    const compared = [
      item.target && time(item.target * slowness),
      item.r && Math.round((item.r * slowness) / seconds),
      product && item.r && Math.round(seconds / product),
    ];
    printRow([
      item.name,
      ...results.map((result) => time(result.seconds)),
      time(first),
      ...results.filter((result) => result.threads === threads).map(({ bytes }) => megabytes(bytes)),
      ...compared.slice(0, ratios.length).map((cell) => (cell ? cell.toLocaleString("en") : "–")),
    ]);
  }
}

const report = (name: string, value: number | string) =>
  printRow([name, typeof value === "number" ? time(value) : value]);
const inThePage = {
  interactions: () => timeInteractions(browser, server.url, report),
  lessons: () => timeLessons(browser, server.url, report),
  presets: () => timePresets(browser, server.url, flags.only, report),
};
for (const [suite, run] of Object.entries(inThePage).filter(([name]) => suites.includes(name))) {
  printHeader(suite, ["In the page", "Measured"]);
  await run();
}

await browser.close();
await server.stop();
