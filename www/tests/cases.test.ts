/** One untidy study of each kind, dropped on the page all at once, and the questions that some of them raise. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { button, chooseMethods, expectAccessible, idle, ROOT, readTsv, run, save, visit } from "./harness";
import { drop, saved } from "./tables";

const CASES = join(ROOT, "tests/reference/cases");
const filesOf = (name: string, ...left: string[]) =>
  readdirSync(join(CASES, name))
    .filter((file) => !left.includes(file))
    .map((file) => join(CASES, name, file));

async function upInTcell(page: Page) {
  await idle(page);
  await run(page);
  const rows = readTsv(await save(page, "Download results"));
  return rows.filter((row) => row.cell_type === "Tcell" && Number(row.effect) > 0 && Number(row.fdr) < 0.01)
    .length;
}

const says = (page: Page, words: RegExp) => page.getByText(words).first().waitFor({ state: "attached" });

test.for<[string, string, RegExp, number]>([
  ["depth", "length-scaled-counts", /taken as read counts/, 0],
  ["row numbers", "sheet-row-numbers", /matched by mouse/, 10],
  ["samples counted twice", "duplicated-samples", /S21 \(of S13\)/, 10],
  ["what is no cell type", "fit-columns-with-suffix", /not cell types.*RMSE_CIBERSORT/, 10],
  ["labels", "merged-group-cells", /24 samples/, 10],
  ["ids", "illumina-sentrix-ids", /Sentrix_ID and Sentrix_Position/, 10],
  ["layouts", "one-workbook", /Sheet Samples of study.xlsx/, 10],
])("%s: %s gives its result", async ([, name, words, hits]) => {
  const { page } = await visit();
  await drop(page, ...filesOf(name, "samples-plain.csv"));
  await says(page, words);
  expect(await upInTcell(page)).toBe(hits);
});

test("a method that cannot take missing values says how many genes it lost", async () => {
  const { page } = await visit();
  await drop(page, ...filesOf("scattered-missing"));
  await says(page, /60 genes in 24 samples/);
  await chooseMethods(page, ["TOAST"]);
  await upInTcell(page);
  await says(page, /loses 26 of 60 genes/);
});

test("a table of stacked methods asks for one", async () => {
  const { page } = await visit();
  await drop(page, ...filesOf("timer2-all-methods"));
  await button(page, "Use EPIC").click();
  await says(page, /EPIC is used, as chosen/);
});

test("the page asks which of two columns holds the ids", async () => {
  const sheet = readFileSync(join(CASES, "sheet-row-numbers/samples.csv"), "utf8").replace('""', "ID");
  const { page } = await visit();
  await drop(
    page,
    ...filesOf("sheet-row-numbers", "samples.csv", "samples-plain.csv"),
    saved("sheet.csv", sheet),
  );
  await button(page, "Use mouse").click();
  expect(await upInTcell(page)).toBe(10);
});

test("names that match nothing are paired by hand", async () => {
  const [header = "", ...genes] = readFileSync(join(CASES, "null-genotype/bulk.csv"), "utf8").split("\n");
  const bulk = [header.replaceAll(",S", ",tube"), ...genes].join("\n");
  const { page } = await visit();
  await drop(page, ...filesOf("null-genotype", "bulk.csv"), saved("tubes.csv", bulk));
  await page.getByLabel("Sample for tube24").selectOption("S24");
  await says(page, /23 names in tubes.csv/);
  await expectAccessible(page);
  await button(page, "Pair them in order").click();
  await says(page, /24 names matched/);
  expect(await upInTcell(page)).toBe(10);
});
