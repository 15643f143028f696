/** Each gene's verdict: the tissue, the cause and the place, on the real examples and on the smallest studies. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import {
  button,
  chooseMethods,
  commandLineGenes,
  exampleStudy,
  expectAccessible,
  idle,
  loadStudy,
  openSettings,
  openTab,
  ROOT,
  type Row,
  readTsv,
  rowCount,
  run,
  save,
  simulatedStudy,
  visit,
} from "./harness";
import { cellsOf, saved, text, variant } from "./tables";

const answer = (page: Page) => page.getByRole("region", { name: "The answer" });
const headline = (page: Page) => answer(page).getByRole("heading").innerText();
const digits = (rows: Row[]) => rows.length.toLocaleString("en");
const differing = (genes: Row[]) => genes.filter((gene) => Number.parseFloat(gene.tissue_fdr) < 0.05);

test("six mice of day 8 against six of day 0 give a figure and a true sentence", async () => {
  const whole = exampleStudy("influenza");
  const mice = readTsv(whole.samples);
  const three = (day: string, sex: string) =>
    mice.filter((mouse) => mouse.time === day && mouse.sex === sex).slice(0, 3);
  const twelve = ["Day0", "Day8"].flatMap((day) => ["Female", "Male"].flatMap((sex) => three(day, sex)));
  const others = mice.filter((mouse) => !twelve.includes(mouse)).map(({ sample }) => sample);
  const { page } = await visit();
  await loadStudy(page, whole);
  await page.getByText("Sample sheet and column types").click();
  for (const sample of others) await button(page, `Leave out ${sample}`).dispatchEvent("click");
  await page.getByLabel("Compare by").selectOption("time");
  await page.getByRole("checkbox", { name: "sex", exact: true }).check();
  await page.getByText(/^This study can tell a change in the mix from one inside cells/).waitFor();
  await run(page);

  const leftOut = others.flatMap((sample) => ["--drop-sample", sample]);
  const genes = commandLineGenes(whole, "--group", "time", "--covariates", "sex", ...leftOut);
  const [hits, inside] = [differing(genes), genes.filter(({ verdict }) => verdict === "cells")];
  const higher = hits.filter((gene) => Number(gene.tissue_log2_fold_change) > 0);
  expect(await headline(page)).toMatch(
    new RegExp(
      `${digits(hits)} of .* between Day8 \\(n = 6\\) and Day0 \\(n = 6\\): ${digits(higher)} higher`,
    ),
  );
  expect(await answer(page).innerText()).toContain(`${digits(inside)} genes changed inside cells`);
  // What the study's authors found: myelin genes fall, and so do the cells that make them.
  expect(await answer(page).innerText()).toMatch(/less Oligodendrocytes/);
  expect(Number(hits.find(({ symbol }) => symbol === "Plp1")?.tissue_log2_fold_change)).toBeLessThan(0);

  const figure = readFileSync(await save(page, "Save The mix or the cells? as SVG"), "utf8");
  for (const words of ["From the mix", "Inside cells", "Sift; Day8 vs Day0, adjusted for sex; FDR below 5%"])
    expect(figure).toContain(words);
});

test("tuberculosis has an interferon programme with its place, whose genes are selected everywhere", async () => {
  const { page } = await visit();
  await page
    .getByLabel("Signature", { exact: true })
    .setInputFiles(join(ROOT, "tests/reference/markers/human-blood.tsv.gz"));
  await loadStudy(page, exampleStudy("tuberculosis"));
  await run(page);
  await answer(page)
    .getByText(/Programme P1 \(interferon.* higher in tb_hiv, inside (Neutrophils|Myeloid)/)
    .waitFor();

  await openTab(page, "Programmes");
  const size = /; (\d+) genes\)/.exec(
    await page.getByRole("region", { name: "Programme P1" }).innerText(),
  )?.[1];
  await button(page, "Select the genes of P1").click();
  await expectAccessible(page);
  await answer(page)
    .getByRole("img", { name: /All but programme P1 are faded/ })
    .waitFor();
  await openTab(page, "Heat map");
  await page.getByRole("img", { name: /^Selected genes \(programme P1\) in each sample/ }).waitFor();
  await openTab(page, "Genes");
  await expect.poll(() => rowCount(page)).toBe(Number(size));
});

const study = simulatedStudy("sim-counts");

test("two samples a group, with no proportions, get the whole tissue's answer", async () => {
  const [header = [], ...people] = cellsOf(study.samples);
  const four = ["control", "case"].flatMap((group) => people.filter((row) => row[1] === group).slice(0, 2));
  const columns = cellsOf(study.bulk)[0].map((id, at) => at === 0 || four.some(([own]) => own === id));
  const files = {
    bulk: variant(study.bulk, "four.tsv", (row) => row.filter((_, at) => columns[at])),
    samples: saved("sheet.tsv", text([header, ...four].map((row) => row.slice(0, 2)))),
  };
  const { page } = await visit();
  await loadStudy(page, files);
  await page
    .locator("#study")
    .getByText("This study can show what differs in the whole tissue, but not why.")
    .waitFor();
  await run(page);
  await answer(page)
    .getByRole("img", { name: /^Whole tissue: volcano plot/ })
    .waitFor();
  await answer(page)
    .getByText(/No built-in reference fits/)
    .waitFor();
  const verdicts = (genes: Row[]) => genes.map(({ gene, verdict }) => [gene, verdict]);
  expect(verdicts(readTsv(await save(page, "Download results")))).toEqual(
    verdicts(commandLineGenes(files, "--group", "group")),
  );
});

test("an interaction is chosen from a menu, and a report within one level has that level's sizes", async () => {
  const samples = variant(study.samples, "sexes.tsv", (row, line) => [
    row[0],
    row[1],
    line ? "fm"[line % 2] : "sex",
  ]);
  const { page } = await visit();
  await loadStudy(page, { ...study, samples });
  await page.getByLabel("Ask whether the effect differs by").selectOption("sex");
  await run(page);
  const flags = ["--proportions", study.proportions, "--group", "group", "--interaction", "sex"];
  const hits = differing(commandLineGenes({ ...study, samples }, ...flags)).length;
  expect(await headline(page)).toMatch(new RegExp(`, ${hits || "none"} of .* differs between f and m`));

  await openSettings(page);
  await page.getByLabel("Ask whether the effect differs by").selectOption({ index: 0 });
  await page.getByLabel("Among").selectOption({ label: "Only sex f" });
  await run(page);
  const size = (group: string) =>
    readTsv(samples).filter((row) => row.sex === "f" && row.group === group).length;
  const report = readFileSync(await save(page, "Save the report"), "utf8");
  expect(report).toContain(`(control: ${size("control")}; case: ${size("case")})`);
  expect(report).toContain("Changed inside cells");
});

test("only rows that pass every threshold are counted, and a whole name is found first", async () => {
  const bulk = variant(study.bulk, "named.tsv", (row, line) => (line ? row.with(0, `C${line}`) : row));
  const { page } = await visit();
  await loadStudy(page, { ...study, bulk });
  await chooseMethods(page, ["TOAST"]);
  await run(page);
  await page.getByLabel("FDR below (%)", { exact: true }).fill("25");
  await page.getByLabel("Least log2 fold change", { exact: true }).fill("1");
  await page.getByLabel("Rows shown").selectOption("hits");
  const sure = readTsv(await save(page, "Download results")).filter(
    (row) => Number.parseFloat(row.fdr) < 0.25,
  );
  expect(sure.some((row) => row.log2_fold_change === "NA")).toBe(true);
  await expect
    .poll(() => rowCount(page))
    .toBe(sure.filter((row) => Math.abs(+row.log2_fold_change) >= 1).length);
  await page.getByLabel("FDR below (%)", { exact: true }).fill("100");
  await page.getByText(/^Give a number from 0 to 50/).waitFor();

  await openTab(page, "Genes");
  await page.getByLabel("Find genes").fill("c3;nothing");
  await idle(page);
  await expect.poll(() => page.locator(".gene-link").first().innerText()).toBe("C3");
});

test("a batch equal to the group stays beside the answer as a caution", async () => {
  const samples = variant(study.samples, "plates.tsv", (row, line) => [
    row[0],
    row[1],
    line ? `plate of ${row[1]}` : "batch",
  ]);
  const { page } = await visit();
  await loadStudy(page, { ...study, samples });
  await page.getByRole("checkbox", { name: "batch", exact: true }).check();
  await button(page, "Do not adjust for batch").click();
  await run(page);
  await answer(page)
    .getByText(/Column batch determines group/)
    .waitFor();
});
