/** Nothing that the user has chosen or made is lost without a word. */
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import {
  button,
  chooseMethods,
  commandLineResults,
  expectSameRows,
  idle,
  loadStudy,
  openSettings,
  openSimulatedExample,
  openTab,
  readTsv,
  run,
  save,
  scratchFolder,
  simulatedStudy,
  startLongRun,
  visit,
} from "./harness";
import { cellsOf, drop, saved, variant } from "./tables";

const study = simulatedStudy("sim-counts");
const box = (page: Page, name: string) => page.getByRole("checkbox", { name, exact: true });
const rows = async (page: Page) => readTsv(await save(page, "Download results"));

async function withResults(options: Parameters<typeof visit>[0] = {}) {
  const { page } = await visit(options);
  await loadStudy(page, study);
  await chooseMethods(page, ["TOAST"]);
  await run(page);
  return page;
}

test("one's own files replace the whole example, and one can start afresh", async () => {
  const { page } = await visit();
  await openSimulatedExample(page);
  await page.getByLabel(/^Expression/).setInputFiles(study.bulk);
  await page
    .getByText(/^400 genes in/)
    .first()
    .waitFor();
  expect(await page.getByText(/simulated-/).count()).toBe(0);

  page.once("dialog", (dialog) => dialog.accept());
  await button(page, "Start afresh").click();
  await openSimulatedExample(page);
  await drop(page, study.proportions, study.samples, study.bulk);
  await chooseMethods(page, ["TOAST"]);
  await run(page);
  expectSameRows(await rows(page), commandLineResults(study, "--method", "toast"));
});

test("corrected files replace the old, and keep the design, the samples left out and the merges", async () => {
  const page = await withResults();
  await openSettings(page);
  await box(page, "age").check();
  await page.getByLabel("Reference group").selectOption("case");
  await page.getByText("Sample sheet and column types").click();
  await button(page, "Leave out S003").click();
  await page.getByText("Rename or join levels").click();
  await page.getByLabel("Name for a", { exact: true }).fill("first");
  await page.getByText("Merge, rename or drop cell types", { exact: true }).click();
  for (const name of ["CD4", "CD8"]) await box(page, name).check();
  await button(page, "Merge").click();

  for (const [name, path] of Object.entries(study)) await drop(page, variant(path, `${name}-2.tsv`));
  await page.getByText(/Replaced samples\.tsv\.gz/).waitFor();
  await page.getByText(/results were of the earlier files/).waitFor();
  await run(page);
  const flags = "--method toast --covariates age --reference case --drop-sample S003 --merge CD4+CD8";
  expectSameRows(await rows(page), commandLineResults(study, ...flags.split(" ")));
});

test("a choice is named while its column is gone, returns with it, and can be undone", async () => {
  const { page } = await visit();
  await loadStudy(page, study);
  await box(page, "age").check();
  await drop(
    page,
    variant(study.samples, "ageless.tsv", (row) => row.toSpliced(2, 1)),
  );
  await page.getByText(/does not allow adjusting for age/).waitFor();
  await drop(page, study.samples);
  await expect.poll(() => box(page, "age").isChecked()).toBe(true);
  await button(page, "Undo").click();
  await idle(page);
  expect(await box(page, "age").isChecked()).toBe(false);
});

test.for([true, false])(
  "edits during a run hold, and Cancel keeps the results (threads: %s)",
  async (isolated) => {
    // Without threads, the browser logs the revoked address by which the worker hears of Cancel.
    const page = await withResults({ isolated, expectErrors: !isolated });
    const before = await rows(page);
    await startLongRun(page);
    await page.getByText("New ones are on their way").waitFor();
    await box(page, "As published").check();
    await box(page, "age").check();
    await chooseMethods(page, ["TCA"]);
    const [worker] = page.workers();
    await button(page, "Cancel").click();
    await idle(page);
    for (const name of ["As published", "age", "TCA"]) expect(await box(page, name).isChecked()).toBe(true);
    expect(await rows(page)).toEqual(before);
    expect(page.workers()[0]).toBe(worker);
  },
);

test("a crash keeps the results and the checks", async () => {
  const page = await withResults({ expectErrors: true });
  await openTab(page, "Checks");
  await button(page, "Check TOAST").click();
  const checks = async () => readFileSync(await save(page, "Download the checks"), "utf8");
  const before = [await rows(page), await checks()];
  await page.workers()[0]?.evaluate(async (glue) => {
    const { Port } = await new Function("url", "return import(url)")(glue);
    Port.prototype.excel_file = () => {
      throw new WebAssembly.RuntimeError("unreachable");
    };
  }, new URL("cellsift.js", page.url()).href);
  await button(page, "Save for Excel").click();
  await page.getByRole("alert").getByText("stopped unexpectedly").waitFor();
  expect([await rows(page), await checks()]).toEqual(before);
});

test("gene sets wait for a run, and a file of the study stops it with a word", async () => {
  const { page } = await visit();
  await loadStudy(page, study);
  await startLongRun(page);
  await drop(page, saved("sets.gmt", "one\t\tG00001\tG00002\n"));
  await page.getByText("Your files will be read after this").waitFor();
  await drop(page, variant(study.samples, "other.tsv"));
  await page.getByText(/was stopped, because the files changed/).waitFor();
});

test("groups typed down a column keep every letter", async () => {
  const { page } = await visit();
  await page.getByLabel(/^Expression/).setInputFiles(study.bulk);
  await page.getByText("Assign the samples to groups", { exact: true }).click();
  await page.getByLabel("Group of S001").focus();
  const groups = ["control", "treated", "control", "treated", "control", "treated"];
  for (const group of groups) {
    await page.keyboard.type(group, { delay: 5 });
    for (const _ of ["the button to leave it out", "the next box"]) await page.keyboard.press("Tab");
    expect(await page.getByText('no column ""').count()).toBe(0);
  }
  await page.getByLabel(/^Expression/).setInputFiles(variant(study.bulk, "again.tsv"));
  await idle(page);
  const typed = groups.map((_, row) => page.getByLabel(`Group of S00${row + 1}`).inputValue());
  expect(await Promise.all(typed)).toEqual(groups);
});

test("a project holds the view, and the next study starts without it", async () => {
  const { page } = await visit();
  await loadStudy(page, study);
  await chooseMethods(page, ["TOAST", "CellDMC"]);
  await run(page);
  await page.getByLabel("Method shown").selectOption("celldmc");
  const fdr = page.getByRole("spinbutton", { name: /FDR/ });
  const usual = await fdr.inputValue();
  await fdr.fill(String(2 * Number(usual)));
  await openTab(page, "Known genes");
  await page.getByLabel("Genes that you expect to change").fill("G00001\nG00002");
  await openTab(page, "Checks");
  await button(page, "Check CellDMC").click();
  const checks = readFileSync(await save(page, "Download the checks"), "utf8");
  const genes = cellsOf(study.bulk).map(([gene]) => gene);
  await drop(
    page,
    saved("sets.gmt", [1, 41].map((at) => `set ${at}\t\t${genes.slice(at, at + 40).join("\t")}\n`).join("")),
  );
  await idle(page);
  await openTab(page, "Pathways");
  await button(page, "Test gene sets").click();
  const pathways = readFileSync(await save(page, "Download the pathways"), "utf8");

  const project = join(scratchFolder(), "view.cellsift");
  copyFileSync(await save(page, "Save the project"), project);
  await page.getByText("No unsaved changes").waitFor();
  await button(page, "Start afresh").click();
  await openSimulatedExample(page);
  expect(await fdr.inputValue()).toBe(usual);

  await page.getByLabel("Project file").setInputFiles(project);
  expect(readFileSync(await save(page, "Download the pathways"), "utf8")).toBe(pathways);
  expect(await page.getByLabel("Method shown").inputValue()).toBe("celldmc");
  expect(await fdr.inputValue()).toBe(String(2 * Number(usual)));
  await page.getByText("No unsaved changes").waitFor();
  await openTab(page, "Checks");
  expect(readFileSync(await save(page, "Download the checks"), "utf8")).toBe(checks);
  await page.getByLabel("Method shown").selectOption("toast");
  await page.getByText("The last checks were of CellDMC").waitFor();
  expect(await page.getByText("With no change inside cells").count()).toBe(0);
  await openTab(page, "Known genes");
  expect(await page.getByLabel("Genes that you expect to change").inputValue()).toBe("G00001\nG00002");
  expect(await page.getByText("No unsaved changes").count()).toBe(0);
});

test("the theme, a lesson's sliders and each section's place are remembered", async () => {
  const { page } = await visit({ address: "?threads=2#learn" });
  const link = (name: string) => page.getByRole("link", { name, exact: true });
  await page.getByLabel("Neutrophils in patients").fill("0.4");
  await page.getByRole("tab", { name: /^2/ }).click();
  await page.getByRole("tab", { name: /^1/ }).click();
  await link("Analyse").click();
  await page.getByRole("heading", { name: "How to cite" }).scrollIntoViewIfNeeded();
  await link("Learn").dispatchEvent("click");
  expect(await page.getByLabel("Neutrophils in patients").inputValue()).toBe("0.4");
  expect(await page.evaluate(() => scrollY)).toBe(0);

  await button(page, "Switch to the dark theme").click();
  await page.reload();
  await button(page, "Switch to the light theme").waitFor();
});
