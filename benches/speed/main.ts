/** `./dev bench`: prints Markdown tables of times in the page and on the command line. */
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import type { Page } from "playwright-core";
import { launchChromium, serveSite } from "../../www/tests/site";
import { baseline, type Case, SUITES } from "./cases";
import { timeInteractions } from "./interactions";
import { timeLessons, timePresets } from "./lab";
import { type Measure, timeCommand, timeVoom } from "./native";
import { openPage, startChoosing, timePage } from "./page";

const NAMES = [...Object.keys(SUITES), "interactions", "lessons", "presets"];
const HELP = `./dev bench [SUITE...] [--only TEXT] [--threads 2,1] [--where page,native] [--no-peer]
The suites are ${NAMES.join(", ")}; by default all but presets, largest (5 GB of disk)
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
  seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(seconds < 3 ? 2 : 1)} s`;
const megabytes = (bytes?: number) => (bytes ? `${Math.round(bytes / 1e6)} MB` : "–");
const printRow = (cells: string[]) => console.log(`| ${cells.join(" | ")} |`);

function printHeader(title: string, cells: string[]) {
  console.log(`\n## ${title}\n`);
  printRow(cells);
  printRow(cells.map(() => "---"));
}

const [server, browser] = [await serveSite("dist"), await launchChromium()];
console.log(`${cpus().length} cores of ${cpus()[0]?.model}; Chromium ${browser.version()}.`);

const voom = suites.includes("whole") && !flags["no-peer"] ? timeVoom(baseline()) : undefined;
if (voom) console.log(`limma-voom took ${time(voom)} on the baseline, on one thread.`);
else if (suites.includes("whole") && !flags["no-peer"])
  console.log("Timing limma-voom needs R and its edgeR.");

/** The best of three short runs counts, or of two longer ones. `first` and the memory are of the first, in a new tab. */
async function measure(
  item: Case,
  { where, threads }: (typeof columns)[number],
): Promise<(Measure & { first: number }) | undefined> {
  if (where === "page" && item.flags) return undefined;
  let page: Page | undefined;
  const once = async () => {
    if (where !== "page") return timeCommand(item, threads);
    if (item.estimator) await page?.context().close();
    if (!page || page.isClosed()) {
      page = await openPage(browser, server.url, threads);
      await startChoosing(page);
    }
    return timePage(page, item);
  };
  item.study();
  const started = performance.now();
  const first = await once();
  const runs = [first];
  if (performance.now() - started < 11_000) runs.push(await once());
  if (runs.length > 1 && runs.some(({ seconds }) => seconds < 2)) runs.push(await once());
  await page?.context().close();
  return {
    ...runs.reduce((best, run) => (run.seconds < best.seconds ? run : best)),
    first: first.seconds,
    bytes: first.bytes,
  };
}

for (const suite of suites.filter((name) => name in SUITES)) {
  const places = flags.where.split(",");
  printHeader(suite, [
    "",
    ...columns.map(({ where, threads }) => `${where}, ${threads}`),
    "First run",
    ...places.map((where) => `Memory, ${where}`),
    ...(suite === "whole" ? ["Serial share, native"] : []),
  ]);
  for (const item of SUITES[suite]?.filter(({ name }) => name.includes(flags.only)) ?? []) {
    const results: (Partial<Measure & { first: number }> & (typeof columns)[number])[] = [];
    for (const column of columns) results.push({ ...column, ...(await measure(item, column)) });
    const serial = results.find((result) => result.serial !== undefined)?.serial;
    printRow([
      item.name,
      ...results.map(({ seconds }) => (seconds === undefined ? "–" : time(seconds))),
      results[0]?.first === undefined ? "–" : time(results[0].first),
      ...places.map((place) => megabytes(results.find(({ where }) => where === place)?.bytes)),
      ...(suite === "whole" ? [serial === undefined ? "–" : `${Math.round(100 * serial)}%`] : []),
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
