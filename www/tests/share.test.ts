import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { gunzipSync, inflateRawSync } from "node:zlib";
import type { Page } from "playwright-core";
import { expect, onTestFinished, test, vi } from "vitest";
import { findFirefox, launchFirefox } from "./firefox";
import {
  cellsift,
  chooseMethods,
  commandLineResults,
  expectSameRows,
  loadStudy,
  openSimulatedExample,
  ROOT,
  readTsv,
  run,
  SITE,
  save,
  scratchFolder,
  serveSite,
  simulatedStudy,
  visit,
} from "./harness";

const study = simulatedStudy("sim-counts");

/** Presses a button, and keeps the file that it saves under `name`. */
async function saveAs(page: Page, button: string, name: string): Promise<string> {
  const path = join(scratchFolder(), name);
  copyFileSync(await save(page, button), path);
  return path;
}

const resultsOf = async (page: Page) => readFileSync(await save(page, "Download results"), "utf8");
const openProject = (page: Page, path: string) => page.getByLabel("Project file").setInputFiles(path);
const wouldAsk = (page: Page) =>
  page.evaluate(() => !dispatchEvent(new Event("beforeunload", { cancelable: true })));

test("a project saved in the page opens with the server stopped, and on the command line", async () => {
  const { page, server } = await visit({ serviceWorkers: "allow" });
  await loadStudy(page, study);
  await chooseMethods(page, ["TOAST", "TCA"]);
  await run(page);
  const [results, report] = [
    await resultsOf(page),
    readFileSync(await save(page, "Save the report"), "utf8"),
  ];
  expect(report).toMatch(/TOAST finds \d+ of/);
  expect(report).toContain("data:image/svg+xml");
  expect(report).toContain("From TOAST, case vs control.");
  expect(await wouldAsk(page)).toBe(true);
  const project = await saveAs(page, "Save the project", "study.cellsift");
  expect(await wouldAsk(page)).toBe(false);

  await page.evaluate(() => navigator.serviceWorker.ready);
  await server.stop();
  await page.reload();
  await page.getByText(/running in this tab on 2 threads/).waitFor();
  await openProject(page, project);
  await page.getByText(/^Finished in/).waitFor();
  expect(await resultsOf(page)).toBe(results);
  expect(readFileSync(await save(page, "Save the report"), "utf8")).toBe(report);
  expect(await page.getByText(/settings have changed/).count()).toBe(0);
  expect(await wouldAsk(page)).toBe(false);

  await page.getByText("Each sample’s levels in each cell type").click();
  expect(readFileSync(await save(page, "Save the profiles"), "latin1")).toContain("profiles/tca/2-CD4.tsv");
  await chooseMethods(page, ["CellDMC"]);
  await run(page);
  expect(await wouldAsk(page)).toBe(true);

  const out = scratchFolder();
  cellsift("open", project, "--out", out);
  expect(readFileSync(join(out, "results.tsv"), "utf8")).toBe(results);
});

test("a project from the command line opens in the page, and a damaged one changes nothing", async () => {
  const [project, damaged] = ["study", "damaged"].map((name) => join(scratchFolder(), `${name}.cellsift`));
  const expected = commandLineResults(study, "--method", "toast", "--project", project);
  const { page } = await visit();
  await openProject(page, project);
  expect(readTsv(await save(page, "Download results"))).toEqual(expected);

  writeFileSync(damaged, readFileSync(project).fill(0, 5000, 5100));
  await openProject(page, damaged);
  await page.getByRole("alert").getByText("damaged.cellsift: this project is damaged").waitFor();
  expect(readTsv(await save(page, "Download results"))).toEqual(expected);
});

test("saved projects of each format open, the later with its view", async () => {
  const { page } = await visit();
  const sample = (format: number) => join(ROOT, `tests/reference/project/format-${format}.cellsift`);
  await openProject(page, sample(1));
  await page.locator("#results svg.plot").first().waitFor();
  expect(await page.getByRole("alert").count()).toBe(0);
  await openProject(page, sample(2));
  await page.getByText(/^Programme P1 .* inside Neutrophils/).waitFor();
  expect(await page.getByLabel("FDR below (%)", { exact: true }).inputValue()).toBe("10");
  expect(await page.getByLabel("Genes that you expect to change").inputValue()).toBe("GBP1 up");
});

test("closing the untouched example does not ask, and the browser keeps no data", async () => {
  const { page } = await visit();
  await openSimulatedExample(page);
  expect(await wouldAsk(page)).toBe(false);
  await chooseMethods(page, ["TOAST"]);
  expect(await wouldAsk(page)).toBe(true);
  const stored = await page.evaluate(async () => [
    localStorage.length + sessionStorage.length + document.cookie.length,
    await indexedDB.databases(),
  ]);
  expect(stored).toEqual([0, []]);
});

test("awkward names stay text in the report, the workbook and the command", async () => {
  const names = ["<img src=x onerror=alert(1)>", "=1+1", 'a"; b'];
  const cell = (name: string) => `"${name.replaceAll('"', '""')}"`;
  // The names go to the surest hits, which the report lists.
  const hits = commandLineResults(study, "--method", "toast").filter(({ fdr }) => +fdr < 0.05);
  const genes = [...new Set(hits.toSorted((a, b) => +a.fdr - +b.fdr).map(({ gene }) => gene))];
  const folder = scratchFolder();
  const [bulk, samples, proportions] = [study.bulk, study.samples, study.proportions].map((source, file) => {
    let text = gunzipSync(readFileSync(source)).toString();
    names.forEach((name, index) => {
      text = text.replace(`S00${index + 1}`, cell(name)).replace(genes[index], cell(name));
    });
    const path = join(folder, `${names[file]}.tsv`);
    writeFileSync(path, text);
    return path;
  });
  const { page } = await visit();
  const dialogs: string[] = [];
  page.context().on("dialog", (dialog) => dialogs.push(dialog.message()) && dialog.dismiss());
  await loadStudy(page, { bulk, samples, proportions });
  await chooseMethods(page, ["TOAST"]);
  await run(page);

  await page.getByText("The same analysis on the command line").click();
  const command = await page.locator("#share pre").innerText();
  const words = execFileSync("sh", ["-c", `cellsift() { printf '%s\\n' "$@"; }; ${command}`], {
    cwd: folder,
  });
  expect(words.toString().split("\n")).toEqual(
    expect.arrayContaining([bulk, samples, proportions].map((path) => basename(path))),
  );

  const workbook = await saveAs(page, "Save for Excel", "results.xlsx");
  const sheet = sheetText(readFileSync(workbook));
  expect(sheet).not.toMatch(/<f>|<img/);
  for (const text of ["&lt;img src=x onerror=alert(1)&gt;", "=1+1", 'a"; b'])
    expect(sheet).toContain(`t="inlineStr"><is><t xml:space="preserve">${text}</t>`);

  const report = await page.context().newPage();
  const requests: string[] = [];
  report.on("request", (request) => requests.push(request.url()));
  const address = pathToFileURL(await saveAs(page, "Save the report", "report.html")).href;
  await report.goto(address);
  expect(await report.locator("td").allInnerTexts()).toEqual(
    expect.arrayContaining([...names, ...names.map((name) => `${name}.tsv`)]),
  );
  expect(await report.locator("script, img:not([src^='data:'])").count()).toBe(0);
  const widths = await report.evaluate(() => [...document.images].map((image) => image.naturalWidth));
  expect(Math.min(...widths)).toBeGreaterThan(100);
  expect([dialogs, requests.filter((url) => !url.startsWith("data:"))]).toEqual([[], [address]]);
});

/** The first entry of a workbook, which is its first sheet. */
function sheetText(zip: Buffer): string {
  const HEADER = 30;
  return inflateRawSync(zip.subarray(HEADER + zip.readUInt16LE(26) + zip.readUInt16LE(28))).toString();
}

test("the main path works in Firefox, on a host without headers", async ({ skip }) => {
  const program = findFirefox();
  if (!program) return skip("Firefox is not installed, and FIREFOX does not name one");
  const [firefox, server] = [await launchFirefox(program), await serveSite(SITE, false)];
  onTestFinished(server.stop);
  await firefox.goto(`${server.url}?threads=2`);
  // The page reloads itself for its threads, which may end a search under way.
  await vi.waitFor(() => firefox.find('//footer[contains(., "on 2 threads")]'), 90_000);
  const inputs = { Expression: study.bulk, Samples: study.samples, Proportions: study.proportions };
  for (const [label, path] of Object.entries(inputs)) {
    await firefox.type(`//input[@id = //label[. = "${label}"]/@for]`, path);
    await firefox.find(`//*[contains(text(), "${basename(path)}")]`);
  }
  const press = (name: string) => firefox.click(`//button[. = "${name}" and not(@disabled)]`);
  await firefox.click('//summary[starts-with(., "Published methods")]');
  await firefox.click('//label[normalize-space() = "TOAST"]/input[not(@disabled)]');
  // This one is in the part of the program that each thread links on demand.
  await firefox.click('//label[normalize-space() = "DESeq2"]/input[not(@disabled)]');
  await press("Run");
  await press("Download results");

  const expected = commandLineResults(study, "--method", "toast");
  const rows = () =>
    readTsv(join(firefox.downloads, "results.tsv")).filter(({ method }) => method === "toast");
  await vi.waitFor(() => expectSameRows(rows(), expected), 30_000);
});
