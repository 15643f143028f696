/** No setting or failure leaves the user without a way on. */
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  button,
  chooseMethods,
  commandLineResults,
  expectSameRows,
  idle,
  loadStudy,
  openSimulatedExample,
  ROOT,
  readTsv,
  run,
  save,
  simulatedStudy,
  visit,
} from "./harness";
import { cellsOf, saved, text, variant } from "./tables";

const study = simulatedStudy("sim-counts");

test("a kind or scale that the data refuse leaves its menu in place", async () => {
  const { page } = await visit();
  await loadStudy(page, study);
  await page.getByText("Kind of data, filter and normalisation").click();
  for (const [label, wrong] of [
    ["Kind of data", "methylation"],
    ["Scale of the file", "log2"],
  ] as const) {
    await page.getByLabel(label, { exact: true }).selectOption(wrong);
    await page.locator("#data").getByRole("alert").waitFor();
    await page.getByLabel(label, { exact: true }).selectOption({ index: 0 });
  }
  await run(page);
});

test("a name in use, and a reference for a column of numbers, are set aside and the study runs", async () => {
  const { page } = await visit();
  await loadStudy(page, {
    ...study,
    samples: variant(study.samples, "doses.tsv", (row, line) => [row[0], line ? String(line % 2) : "group"]),
  });
  await page.getByText("Merge, rename or drop cell types", { exact: true }).click();
  await page.getByRole("checkbox", { name: "CD4", exact: true }).check();
  await page.getByLabel("New name").fill("NK");
  await button(page, "Rename").click();
  await page.getByLabel("Reference group").selectOption("0");
  await page.getByText("Sample sheet and column types").click();
  await page.getByLabel("Type of group").selectOption("numbers");
  await page.getByText(/does not allow 0 as the reference and making NK of CD4/).waitFor();
  await run(page);
});

test("a sheet's only number is compared, and a group column of one value is not passed over", async () => {
  const { page } = await visit();
  await loadStudy(page, { ...study, samples: variant(study.samples, "ages.tsv", (row) => [row[0], row[2]]) });
  await expect.poll(() => page.getByLabel("Compare by").inputValue()).toBe("age");
  const oneGroup = variant(study.samples, "one.tsv", (row, line) => (line ? row.with(1, "case") : row));
  await page.getByLabel(/^Samples/).setInputFiles(oneGroup);
  await page
    .locator("#design")
    .getByText(/has the one value "case"/)
    .waitFor();
  expect(await button(page, "Run").isDisabled()).toBe(true);
});

test("a GEO matrix with no line of groups can have them assigned", async () => {
  const [header = [], ...genes] = cellsOf(study.bulk);
  const titles = ["!Sample_title", ...header.slice(1).map((id) => `blood of ${id}`)];
  const table = [titles, ["!series_matrix_table_begin"], header.with(0, "ID_REF"), ...genes];
  const { page } = await visit();
  await page.getByLabel(/^Expression/).setInputFiles(saved("GSE1_series_matrix.txt", text(table)));
  await page.getByText("Assign the samples to groups", { exact: true }).click();
  for (const [part, group] of [
    ["S00", "case"],
    ["", "control"],
  ] as const) {
    await page.getByLabel("Names that contain").fill(part);
    await page.getByLabel("Belong to the group").fill(group);
    await page.getByRole("button", { name: /^Assign \d+ samples/ }).click();
  }
  await page.getByText(/higher in case than in control/).waitFor();
});

test("cells and their labels can be chosen together, and the proportions saved are those shown", async () => {
  const [bulk, cells, labels] = ["bulk", "cells", "cell_labels"].map((name) =>
    join(ROOT, `tests/reference/sim-singlecell/${name}.tsv.gz`),
  );
  const { page } = await visit();
  await page.getByLabel(/^Expression/).setInputFiles(bulk);
  await page.getByLabel("Single cells").setInputFiles([cells, labels]);
  await page.getByText("Merge, rename or drop cell types", { exact: true }).click();
  for (const name of ["B", "NK"]) await page.getByRole("checkbox", { name, exact: true }).check();
  await button(page, "Merge").click();
  await idle(page);
  const [row = {}] = readTsv(await save(page, /^Download proportions/));
  expect(Object.keys(row)).toEqual(["sample", "B+NK", "CD4", "Monocyte"]);
});

test("a comparison among some samples is that of a sheet of those alone", async () => {
  // No one in batch c has B cells or NK cells in different shares, which must not matter to batch a.
  const batches = new Map(cellsOf(study.samples).map((row) => [row[0], row[3]]));
  const proportions = variant(study.proportions, "mix.tsv", (row) =>
    batches.get(row[0]) === "c" ? row.with(6, row[1]) : row,
  );
  const { page } = await visit();
  await loadStudy(page, { ...study, proportions });
  await page.getByLabel("Among").selectOption({ label: "Only batch a" });
  await chooseMethods(page, ["TOAST"]);
  await run(page);
  const alone = saved("a.tsv", text(cellsOf(study.samples).filter((row, line) => !line || row[3] === "a")));
  const statistics = (rows: Record<string, string>[]) =>
    rows.map(({ gene, cell_type, fdr }) => ({ gene, cell_type, fdr }));
  expectSameRows(
    statistics(readTsv(await save(page, "Download results"))),
    statistics(commandLineResults({ ...study, proportions, samples: alone }, "--method", "toast")),
  );
});

test("a download that fails is named as one, and can be tried again", async () => {
  const { page, server } = await visit({ address: null, expectErrors: true });
  await page.context().route("**/cellsift_bg.wasm", (route) => route.abort());
  await page.goto(server.url);
  await page.getByRole("alert").getByText("Check the connection").waitFor();
  await page.context().unroute("**/cellsift_bg.wasm");
  await openSimulatedExample(page);
  expect(await page.getByRole("alert").count()).toBe(0);
});

test("in the Lab a click after typing acts, and a number out of range or a missing clipboard gets a word", async () => {
  const { page } = await visit({ address: "?threads=2#lab/simulate" });
  await page.getByLabel("Genes", { exact: true }).fill("150");
  await button(page, "Make the files").click();
  expect(readTsv(await save(page, "Save bulk.tsv")).length).toBe(150);

  await page.getByRole("spinbutton", { name: /changed/i }).fill("10");
  await page.keyboard.press("Tab");
  await page
    .getByRole("alert")
    .getByText(/^10 was not used: give a number from 0 up to/)
    .waitFor();

  await page.evaluate(() => Object.defineProperty(navigator, "clipboard", { value: undefined }));
  await button(page, "Copy link").click();
  await page.getByText("Copy the link from the address bar").waitFor();
});
