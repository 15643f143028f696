import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import type { Locator, Page } from "playwright-core";
import { expect, test } from "vitest";
import {
  chooseMethods,
  expectAccessible,
  idle,
  loadStudy,
  openSettings,
  openSimulatedExample,
  openTab,
  readTsv,
  rowCount,
  run,
  save,
  scratchFolder,
  simulatedStudy,
  visit,
} from "./harness";

const SOON = { timeout: 30_000 };
const ODD_NAMES = ["<img src=x onerror=alert(1)>", "=1+1", 'a"; b'];

const table = (page: Page) => page.getByRole("region", { name: "Table of genes" });
const genesListed = (page: Page) => table(page).locator("td:first-child button").allInnerTexts();

async function frameOf(figure: Locator) {
  await figure.scrollIntoViewIfNeeded();
  const frame = await figure.locator("svg.plot").boundingBox();
  if (!frame) throw new Error("the figure is not drawn");
  return frame;
}

test("the answer, the plots and the table show the rows of results.tsv, and follow each other", async () => {
  const { page } = await visit();
  await loadStudy(page, simulatedStudy("sim-counts"));
  await chooseMethods(page, ["TOAST", "CeDAR", "TCA"]);
  await run(page);
  await page.getByLabel("Method shown").selectOption("toast");
  const rows = readTsv(await save(page, "Download results")).filter(({ method }) => method === "toast");
  const hits = (fdr: number) => rows.filter((row) => Number.parseFloat(row.fdr ?? "") < fdr);
  const genes = (fdr: number) => new Set(hits(fdr).map(({ gene }) => gene)).size;
  const headline = () =>
    page.getByRole("region", { name: "Hits by cell type" }).getByRole("heading").innerText();

  await expect.poll(headline, SOON).toContain(`TOAST finds ${genes(0.05)} of`);
  await expect.poll(() => rowCount(page), SOON).toBe(rows.length);
  await page.getByLabel("Rows shown").selectOption("hits");
  await page.getByLabel("FDR below (%)", { exact: true }).fill("20");
  await expect.poll(headline, SOON).toContain(`TOAST finds ${genes(0.2)} of`);
  await expect.poll(() => rowCount(page), SOON).toBe(hits(0.2).length);

  const largest = hits(0.2).reduce((a, b) => (Number(a.effect) > Number(b.effect) ? a : b));
  await table(page)
    .getByRole("button", { name: /^Effect/ })
    .dblclick();
  await expect.poll(async () => (await genesListed(page))[0], SOON).toBe(largest.gene);

  // A box over the right half of a volcano plot holds the genes that go up.
  const { cell_type: cellType } = largest;
  const volcano = page.getByRole("figure").filter({ hasText: `${cellType}: volcano plot` });
  const { x, y, width, height } = await frameOf(volcano);
  await page.mouse.move(x + (62 + width - 8) / 2, y + 1);
  await page.mouse.down();
  await page.mouse.move(x + width - 1, y + height - 1, { steps: 3 });
  await page.mouse.up();
  const up = hits(0.2).filter((row) => row.cell_type === cellType && Number(row.effect) > 0);
  await expect.poll(() => rowCount(page), SOON).toBe(up.length);
  const ticks = () => volcano.locator('[data-mark="x-axis tick label"]').textContent();
  expect(await ticks()).toContain("−");
  await volcano.getByRole("button", { name: "Zoom to box" }).click();
  await expect.poll(ticks, SOON).not.toContain("−");

  const dots = await volcano.locator('path[stroke-linecap="round"]').first().getAttribute("d");
  const [left = 0, top = 0] = (dots?.match(/[\d.]+/g) ?? []).map(Number);
  const frame = await frameOf(volcano);
  await page.mouse.move(frame.x + left, frame.y + top);
  const hovered = await volcano.locator(".plot-tip strong").innerText();
  expect(up.map(({ gene }) => gene)).toContain(hovered);
  await page.mouse.click(frame.x + left, frame.y + top);
  const dialog = page.getByRole("dialog", { name: hovered });
  await dialog.getByText(new RegExp(`TOAST finds it .*up in ${cellType}`)).waitFor();
  await dialog.getByText("not fit for a t test").waitFor();
  await dialog.getByRole("columnheader", { name: "CeDAR FDR" }).waitFor();
  await expectAccessible(page);
  await page.keyboard.press("Escape");
  await expectAccessible(page);

  await page.getByLabel("Method shown").selectOption("cedar");
  await expect.poll(headline, SOON).toMatch(/^CeDAR finds/);
  await openTab(page, "Diagnostics");
  await page.getByRole("img", { name: /^Which cell types change together/ }).waitFor();
});

test("the example is scored against its truth", async () => {
  const { page } = await visit();
  await openSimulatedExample(page);
  const verdicts = await page.getByText(/^This study is simulated/).innerText();
  await page.getByLabel("Rows shown").selectOption("cells");
  await expect.poll(() => rowCount(page), SOON).toBe(Number(verdicts.match(/of the (\d+) genes found/)?.[1]));
  await openTab(page, "By cell type");
  const truth = await page.getByText(/^This study is simulated.*hits/).innerText();
  await page.getByLabel("Rows shown").selectOption("hits");
  await expect.poll(() => rowCount(page), SOON).toBe(Number(truth.match(/of Sift's (\d+) hits/)?.[1]));

  // The truth knows nothing of any other comparison.
  await openSettings(page);
  await page.getByLabel("Compare by").selectOption("batch");
  await run(page);
  await page.getByRole("heading", { name: /^In the whole tissue.* between b / }).waitFor();
  await idle(page);
  expect(await page.getByText(/^This study is simulated/).count()).toBe(0);
});

test("odd gene names stay text in the page and in its figures", async () => {
  const study = simulatedStudy("sim-counts");
  const lines = gunzipSync(readFileSync(study.bulk)).toString().split("\n");
  // The best expressed genes, so that none is set aside.
  const total = (line: string) => line.split("\t").reduce((sum, cell) => sum + (Number(cell) || 0), 0);
  const loudest = lines.toSorted((a, b) => total(b) - total(a));
  const renamed = lines.map((line) => {
    const name = ODD_NAMES[loudest.indexOf(line)];
    return name ? `"${name.replaceAll('"', '""')}"${line.slice(line.indexOf("\t"))}` : line;
  });
  const bulk = join(scratchFolder(), "bulk.tsv");
  writeFileSync(bulk, renamed.join("\n"));

  const { page } = await visit();
  await loadStudy(page, { ...study, bulk });
  await chooseMethods(page, ["TOAST"]);
  await run(page);
  await openTab(page, "Known genes");
  await page
    .getByLabel("Genes that you expect to change")
    .fill(ODD_NAMES.map((name) => `${name}\tup\n`).join(""));
  await page.getByText("3 genes found.").waitFor();
  await page.getByRole("img", { name: /^Known genes that move the expected way/ }).waitFor();
  await expectAccessible(page);

  await openTab(page, "By cell type");
  await page.getByLabel("Selected genes").selectOption("known genes (3 genes)");
  await expect.poll(async () => new Set(await genesListed(page)), SOON).toEqual(new Set(ODD_NAMES));
  const parsed = async (button: RegExp) =>
    page.evaluate(
      (text) => {
        const svg = new DOMParser().parseFromString(text, "image/svg+xml");
        return {
          text: svg.documentElement.textContent,
          tags: [...svg.querySelectorAll("*")].map((n) => n.tagName),
        };
      },
      readFileSync(await save(page, button), "utf8"),
    );
  const volcano = await parsed(/CD4: volcano plot as SVG$/);
  expect(volcano.text).toContain("<img src=x onerror");
  expect(volcano.tags.filter((tag) => /^(img|image|parsererror)$/.test(tag))).toEqual(["image"]);

  for (const name of ODD_NAMES) {
    await table(page).getByRole("button", { name, exact: true }).first().press("Enter");
    await page.getByRole("dialog", { name }).waitFor();
    const figure = await parsed(/effect in each cell type as SVG$/);
    expect(figure.text).toContain(`${name}: effect`);
    expect(figure.tags).not.toContain("img");
    await page.keyboard.press("Escape");
  }
  expect(await page.locator("#results img").count()).toBe(0);
});
