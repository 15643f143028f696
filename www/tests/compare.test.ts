/** The Agreement, Pathways and Checks tabs, against the results file and a simulation's truth. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import {
  chooseMethods,
  expectAccessible,
  loadStudy,
  ROOT,
  readTsv,
  run,
  type StudyFiles,
  save,
  scratchFolder,
  simulatedStudy,
  visit,
} from "./harness";
import { drop } from "./tables";

const STUDY = simulatedStudy("sim-counts");
const LONG_ENDING = "and other genes that are regulated by the response to some very particular stimulus";
const MARKUP = `<img src=x onerror=alert(1)> ${LONG_ENDING}`;

const lines = (path: string) => gunzipSync(readFileSync(path)).toString().trimEnd().split("\n");

async function openTab(name: string, methods: string[], study: StudyFiles = STUDY) {
  const { page } = await visit();
  await loadStudy(page, study);
  await chooseMethods(page, methods);
  await run(page);
  await page.getByRole("tab", { name, exact: true }).click();
  return page;
}

const hitsOf = async (page: Page) =>
  readTsv(await save(page, "Download results")).filter(({ fdr }) => Number(fdr) < 0.05);

const answer = (page: Page) => page.locator(".compare-answer").first().innerText();

test("the consensus is what the results file gives, and opens its genes", async () => {
  const page = await openTab("Agreement", ["TOAST", "CeDAR"]);
  const calls = (await hitsOf(page)).map((hit) =>
    [hit.gene, hit.cell_type, Number(hit.effect) < 0 ? "down" : "up"].join(),
  );
  const agreed = calls.filter((call, index) => calls.indexOf(call) < index);
  const consensus = readTsv(await save(page, "Download the consensus"));

  expect(agreed.length).toBeGreaterThan(0);
  expect(consensus.map((row) => [row.gene, row.cell_type, row.direction].join()).sort()).toEqual(
    agreed.sort(),
  );
  expect(await answer(page)).toContain(`both methods agree on ${agreed.length} `);
  await page
    .getByRole("img", { name: /^Calls by combination/ })
    .getByText("CeDAR")
    .first()
    .waitFor();
  await page.getByRole("img", { name: /^(CeDAR against TOAST|TOAST against CeDAR)/ }).waitFor();
  await expectAccessible(page);

  await page.getByLabel("Count as a call").selectOption("Each method's top 5%");
  await expect.poll(() => answer(page)).toContain("top 5%");
  const gene = page.getByRole("region", { name: "Consensus calls" }).getByRole("button").first();
  await gene.click();
  await page.getByRole("dialog", { name: await gene.innerText() }).waitFor();
});

test("a set planted from the truth comes out on top, and its name stays text", async () => {
  const [header = [], ...truth] = lines(join(ROOT, "tests/reference/sim-counts/truth.tsv.gz")).map((line) =>
    line.split("\t"),
  );
  const set = (name: string, rows: string[][]) => [name, "=1+1", ...rows.map(([gene]) => gene)].join("\t");
  const planted = truth.filter((row) => Number(row[header.indexOf("Neutrophil")]) > 0);
  const unrelated = Array.from({ length: 20 }, (_, k) =>
    set(
      `other ${k}`,
      truth.filter((_, gene) => gene % 20 === k),
    ),
  );
  const gmt = join(scratchFolder(), "mine.gmt");
  writeFileSync(gmt, [...unrelated, set(MARKUP, planted)].join("\n"));

  const page = await openTab("Pathways", ["TOAST", "CellDMC"]);
  await page.getByText("Your own gene sets, and limits on size").click();
  await page.getByLabel("Smallest set").fill("5");
  await page.getByLabel("GMT file").setInputFiles(gmt);
  await expect.poll(() => page.getByLabel("Gene sets", { exact: true }).inputValue()).toBe("mine.gmt");
  await page.getByRole("button", { name: "Test gene sets" }).click();

  expect(await answer(page)).toContain(`The strongest is “${MARKUP}”, which rises in Neutrophil.`);
  await page.getByText("of the 400 genes in mine.gmt were found").waitFor();
  await page.getByRole("img", { name: `${MARKUP}, in Neutrophil` }).waitFor();
  const table = readTsv(await save(page, "Download the pathways"));
  const placed = table.find((row) => row.set === MARKUP && row.cell_type === "Neutrophil");
  expect(placed).toMatchObject({ cell_types: "Neutrophil", description: "'=1+1" });
  expect(Number(placed?.fdr)).toBeLessThan(0.05);
  const figure = readFileSync(await save(page, "Save Leading gene sets as SVG"), "utf8");
  const words = figure.replace(/<[^>]*>/g, " ").replace(/\s+/g, " ");
  for (const text of ["&lt;img src=x", ` ${LONG_ENDING} `, "FDR 0.01"]) expect(words).toContain(text);
  expect(await page.locator(".compare img").count()).toBe(0);
  await expectAccessible(page);

  await page.getByRole("button", { name: "Select these genes" }).click();
  await page.getByRole("button", { name: "Select these genes", pressed: true }).waitFor();
  await page
    .getByRole("region", { name: "Tested gene sets" })
    .getByRole("button", { name: "other 3" })
    .click();
  await page.getByRole("img", { name: /^other 3, in / }).waitFor();

  await page.getByLabel("Smallest set").fill("6");
  await page.getByLabel("Smallest set").blur();
  await page.getByText("The settings have changed since the results below.").waitFor();
  const measured = await page.evaluate(() => performance.getEntriesByType("measure").map(({ name }) => name));
  expect(measured).toContain("cellsift:pathways");
});

test("a manifest gives methylation its genes and a Manhattan plot", async () => {
  const study = simulatedStudy("sim-methylation");
  const [header = "", ...rows] = lines(study.bulk);
  const id = (row: number) => `cg${String(row).padStart(8, "0")}`;
  const [bulk, manifest] = [join(scratchFolder(), "betas.tsv"), join(scratchFolder(), "manifest.csv")];
  writeFileSync(bulk, [header, ...rows.map((line, row) => line.replace(/^[^\t]+/, id(row)))].join("\n"));
  const sites = rows.map((_, row) => [id(row), 1 + (row % 22), 1000 * (row + 1), `GENE${row >> 1}`].join());
  writeFileSync(manifest, ["IlmnID,CHR,MAPINFO,UCSC_RefGene_Name", ...sites].join("\n"));

  const page = await openTab("Genes", ["Sift"], { ...study, bulk });
  await page.getByText("add the array's manifest from Illumina").waitFor();
  await drop(page, manifest);
  await page.getByRole("tab", { name: "Pathways" }).waitFor({ state: "detached" });
  await run(page);
  await page
    .getByRole("img", { name: /^Sites along the genome, in the whole tissue.* GENE\d+ \(cg/ })
    .waitFor();
  await expectAccessible(page);
});

test("the bundled sets refuse unknown ids, and meet Entrez ids through the gene map", async () => {
  const page = await openTab("Pathways", ["TOAST"]);
  const testSets = async () => {
    await page
      .getByLabel("Gene sets", { exact: true })
      .selectOption("Gene Ontology: cellular component (human)");
    await page.getByRole("button", { name: "Test gene sets" }).click();
  };
  await testSets();
  expect(await page.getByRole("alert").innerText()).toContain("has none of the tested genes");

  const entrez = lines(join(ROOT, "crates/proportions/data/genes.tsv.gz")).flatMap(
    (line) => line.split("\t")[1] || [],
  );
  const bulk = join(scratchFolder(), "entrez.tsv");
  const renamed = lines(STUDY.bulk).map((line, row) => line.replace(/^G\d+/, entrez[row] ?? ""));
  writeFileSync(bulk, renamed.join("\n"));
  await page.getByLabel(/^Expression/).setInputFiles(bulk);
  await page.getByRole("tab", { name: "Pathways" }).waitFor({ state: "detached" });
  await run(page);
  await page.getByRole("button", { name: "Test gene sets" }).waitFor();
  expect(await page.getByRole("alert").count()).toBe(0);
  await testSets();
  await page.getByRole("region", { name: "Tested gene sets" }).getByRole("button").first().waitFor();
  await page.getByText("Gene Ontology Consortium").waitFor();
});

test("the checks count the real hits, give verdicts, and go with the results", async () => {
  const page = await openTab("Checks", ["TOAST"]);
  const hits = await hitsOf(page);
  await page.getByText(/^Takes about/).waitFor();
  await page.getByRole("button", { name: "Check TOAST" }).click();

  expect(await answer(page)).toMatch(/far more hits than chance gives in [^.]*Neutrophil/);
  const table = readTsv(await save(page, "Download the checks"));
  expect(table.length).toBe(6);
  for (const row of table) {
    expect(Number(row.hits)).toBe(hits.filter(({ cell_type }) => cell_type === row.cell_type).length);
    expect(row.shuffles).toBe("10");
  }
  await page.getByText("Each hit, least stable first").click();
  const survival = readTsv(await save(page, "Download each hit's survival"));
  expect(survival.filter((hit) => Number(hit.survival) >= 0.8).length).toBe(
    table.reduce((sum, row) => sum + Number(row.stable_hits), 0),
  );
  await expectAccessible(page);
  await page.getByLabel("Repeats of each check").fill("1");
  await page.getByRole("button", { name: "Check TOAST" }).click();
  await expect.poll(() => answer(page)).toContain("It takes at least 5 repeats");

  await chooseMethods(page, ["CellDMC"]);
  await run(page);
  await page.getByRole("button", { name: "Check CellDMC" }).waitFor();
  expect(await page.locator(".compare-answer").count()).toBe(0);
});
