/** Files as people have them, and the study check's remedies, through the page. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import {
  chooseMethods,
  commandLineResults,
  expectSameRows,
  loadStudy,
  openSettings,
  ROOT,
  readTsv,
  run,
  save,
  simulatedStudy,
  visit,
} from "./harness";
import { type Cells, cellsOf, saved, text } from "./tables";

const clean = simulatedStudy("sim-counts");

const transposed = (cells: Cells) =>
  (cells[0] ?? []).map((_, column) => cells.map((row) => row[column] ?? ""));
const mapValues = (cells: Cells, change: (value: number) => number | string) =>
  cells.map((row, line) =>
    row.map((cell, column) => (line > 0 && column > 0 ? String(change(Number(cell))) : cell)),
  );

async function toastResults(page: Page) {
  await chooseMethods(page, ["TOAST"]);
  await run(page);
  return readTsv(await save(page, "Download results"));
}

test("three untidy files dropped at once give the clean study's results", async () => {
  const [header = [], ...genes] = cellsOf(clean.bulk);
  const featureCounts = [
    ["# Program:featureCounts v2.0.6"],
    [
      "Geneid",
      "Chr",
      "Start",
      "End",
      "Strand",
      "Length",
      ...header.slice(1).map((sample) => `aligned/${sample}.sorted.bam`),
    ],
    ...genes.map(([gene = "", ...values]) => [gene, "chr1", "100", "900", "+", "801", ...values]),
  ];
  const [sheetHeader = [], ...people] = cellsOf(clean.samples);
  const sheet = `\ufeffÉtude de janvier\r\n\r\n${text([sheetHeader, ...people.toReversed()], ",", "\r\n")}`;
  const percentages = mapValues(cellsOf(clean.proportions), (share) =>
    (100 * share).toFixed(9).replace(".", ","),
  );

  const { page } = await visit();
  await page
    .getByLabel(/^Expression/)
    .setInputFiles([
      saved("one.csv", text(transposed(percentages), ";")),
      saved("two.txt.gz", gzipSync(text(featureCounts))),
      saved("three.csv", Buffer.from(sheet, "utf16le")),
    ]);
  expectSameRows(await toastResults(page), commandLineResults(clean, "--method", "toast"));
  await openSettings(page);
  await page
    .locator("#cell-types")
    .getByText(/Adjusted:.*percent/i)
    .waitFor();
});

test("a bad file is named with its place, and clears nothing", async () => {
  const { page } = await visit();
  await loadStudy(page, clean);
  const before = await toastResults(page);
  const cells = cellsOf(clean.bulk);
  cells[7]?.splice(3, 1, "repeat run");
  await page.getByLabel(/^Expression/).setInputFiles(saved("second.tsv", text(cells)));
  await page
    .getByRole("alert")
    .getByText(/second\.tsv, line 8, column 4.*G00007/)
    .waitFor();
  expect(readTsv(await save(page, "Download results"))).toEqual(before);
});

test("log values wait for an answer, and are then undone", async () => {
  const { page } = await visit();
  await loadStudy(page, {
    ...clean,
    bulk: saved("logs.tsv", text(mapValues(cellsOf(clean.bulk), (count) => Math.log2(count + 1)))),
  });
  await page.getByText("Something in the settings needs your attention").waitFor();
  await page.getByRole("button", { name: "Yes, undo it" }).click();
  await page.getByText("Kind of data, filter and normalisation").click();
  await page.getByLabel("Kind of data", { exact: true }).selectOption("counts");
  expectSameRows(await toastResults(page), commandLineResults(clean, "--method", "toast"), 1e-5);
});

test("a sample without proportions and tied cell types are each remedied in a click", async () => {
  const twinned = cellsOf(clean.proportions)
    .filter(([sample]) => sample !== "S007")
    .map((row, line) => [
      ...row.slice(0, -1),
      ...(line === 0 ? ["NK", "NK_twin"] : [0, 1].map(() => String(Number(row.at(-1)) / 2))),
    ]);
  const { page } = await visit();
  await loadStudy(page, { ...clean, proportions: saved("twins.tsv", text(twinned)) });
  const problems = page.locator("#design").getByRole("alert");
  await problems.getByRole("button", { name: /S007/ }).click();
  await problems.getByRole("button", { name: /^Merge/ }).click();
  const renamed = (await toastResults(page)).map((row) => ({
    ...row,
    cell_type: row.cell_type?.replace("+NK_twin", "") ?? "",
  }));
  expectSameRows(renamed, commandLineResults(clean, "--method", "toast", "--drop-sample", "S007"));
});

test("groups can be assigned without a sample sheet", async () => {
  const groups = new Map(cellsOf(clean.samples).map(([sample, group]) => [sample, group]));
  const name = (id: string) => (/^S\d/.test(id) ? `${groups.get(id) === "case" ? "ill" : "well"}_${id}` : id);
  const withNames = (path: string) => text(cellsOf(path).map((row) => row.map(name)));
  const { page } = await visit();
  await page.getByLabel(/^Expression/).setInputFiles(saved("bulk.tsv", withNames(clean.bulk)));
  await page.getByLabel(/^Proportions/).setInputFiles(saved("mix.tsv", withNames(clean.proportions)));
  await page.getByText("Assign the samples to groups", { exact: true }).click();
  for (const [part, group] of [
    ["well", "control"],
    ["ill_", "case"],
  ] as const) {
    await page.getByLabel("Names that contain").fill(part);
    await page.getByLabel("Belong to the group").fill(group);
    await page.getByRole("button", { name: /^Assign \d+ samples/ }).click();
  }
  expectSameRows(await toastResults(page), commandLineResults(clean, "--method", "toast"));
});

test("an h5ad file, a bulk table and a sample sheet lead to tested genes", async () => {
  const folder = join(ROOT, "tests/reference/sim-singlecell");
  const [bulk, cells] = [join(folder, "bulk.tsv.gz"), join(folder, "cells.h5ad")];
  const people = (cellsOf(bulk)[0] ?? [])
    .slice(1)
    .map((sample, index) => [sample, index % 2 ? "case" : "control"]);
  const samples = saved("people.tsv", text([["sample", "group"], ...people]));
  const { page } = await visit();
  await loadStudy(page, { bulk, samples });
  await page.getByLabel("Single cells").setInputFiles(cells);
  await page.getByText("Fit and marker genes").click();
  await page.getByText(/of the reference’s .* are in your data/).waitFor();
  expectSameRows(
    await toastResults(page),
    commandLineResults({ bulk, samples }, "--cells", cells, "--method", "toast"),
    1e-4,
  );
});

test("symbols in a signature are matched to Ensembl ids through the table, fetched only then", async () => {
  const table = gunzipSync(readFileSync(join(ROOT, "crates/proportions/data/genes.tsv.gz")))
    .toString()
    .split("\n")
    .map((line) => line.split("\t"));
  const known = table.filter(([, , symbol]) => symbol);
  const renamed = (path: string, id: (entry: string[]) => string) =>
    text(
      cellsOf(path).map(([gene = "", ...values], line) => [
        line ? id(known[Number(gene.slice(1))] ?? []) : gene,
        ...values,
      ]),
    );
  const { page } = await visit();
  await loadStudy(page, {
    samples: clean.samples,
    bulk: saved(
      "bulk.tsv",
      renamed(clean.bulk, ([ensembl]) => `${ensembl}.3`),
    ),
  });
  await page.getByLabel("Signature", { exact: true }).setInputFiles(
    saved(
      "markers.tsv",
      renamed(clean.bulk.replace("bulk", "signature"), ([, , symbol = ""]) => symbol),
    ),
  );
  await page.getByText("Fit and marker genes").click();
  await page.getByText("30 of the reference’s 30 genes (100%) are in your data").waitFor();
});
