/** How quickly the page answers, on the baseline study's 180,000 rows. */
import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import type { Browser, Page } from "playwright-core";
import { loadStudy, openSimulatedExample, openTab, run, save } from "../../www/tests/site";
import { baseline } from "./cases";
import { measured, openPage } from "./page";
import { type Report, response, watch, watched } from "./response";

async function timeExample(browser: Browser, url: string, report: Report) {
  const page = await browser.newPage({ serviceWorkers: "block" });
  const fetched = new Set(["index.html"]);
  page
    .context()
    .on(
      "request",
      (request) =>
        request.url().startsWith(url) && fetched.add(request.url().slice(url.length) || "index.html"),
    );
  await page.goto(url);
  await page.getByText("running in this tab").waitFor();
  await page.evaluate(watch);
  const seconds = await response(page, async () => {
    await openSimulatedExample(page);
    await page.locator("#results svg.plot").first().waitFor();
    page.context().removeAllListeners("request");
  });
  const bytes = [...fetched].reduce(
    (sum, file) => sum + gzipSync(readFileSync(`dist/${file}`), { level: 9 }).length,
    0,
  );
  report("Fetched before the first result, gzipped", `${(bytes / 1e6).toFixed(2)} MB`);
  report("The example, from its click to its plots", seconds);
  await page.context().close();
}

async function timeViews(page: Page, report: Report) {
  const time = async (name: string, action: () => Promise<unknown>) =>
    report(name, await response(page, action));
  await time("Sort", () => page.getByRole("button", { name: /log2/i }).first().click());
  await time("Search", () => page.getByLabel("Find genes").fill("123"));
  for (const fdr of ["20", "1", "10"])
    await time(`Change the FDR threshold to ${fdr}%`, () =>
      page.getByLabel("FDR below (%)", { exact: true }).fill(fdr),
    );

  const volcano = page.getByRole("figure").filter({ hasText: "volcano plot" }).locator("svg.plot").first();
  await volcano.scrollIntoViewIfNeeded();
  const { x = 0, y = 0, width = 0, height = 0 } = (await volcano.boundingBox()) ?? {};
  await time("Hover", () => page.mouse.move(x + (52 + width - 8) / 2 + 3, y + height - 44));
  await time("Brush", async () => {
    await page.mouse.down();
    await page.mouse.move(x + 0.9 * width, y + 0.2 * height);
    await page.mouse.up();
  });
  await time("Zoom", () => page.getByRole("button", { name: "Zoom to box" }).click());
  report(
    "The longest main-thread task so far",
    (await watched(page)).longest ? (await watched(page)).longest / 1000 : "under 50 ms",
  );
}

async function timeExports(page: Page, report: Report) {
  await page.getByRole("tab", { name: "Pathways" }).click();
  await page.getByText("Your own gene sets").click();
  await page
    .getByLabel("GMT file")
    .setInputFiles({ name: "sets.gmt", mimeType: "text/plain", buffer: geneSets() });
  await page.getByLabel("Gene sets", { exact: true }).selectOption({ label: "sets.gmt" });
  await page.getByRole("button", { name: "Test gene sets" }).click();
  while (Number.isNaN(await measured(page, "pathways"))) await page.waitForTimeout(100);
  report("5,000 gene sets in the tissue and 6 cell types", await measured(page, "pathways"));
  for (const button of ["Download results", "Save for Excel", "Save the report", "Save the project"]) {
    const started = performance.now();
    await save(page, button);
    report(button, (performance.now() - started) / 1000);
  }
}

function geneSets(): Buffer {
  const member = (set: number, index: number) =>
    `G${String(1 + ((set * 7919 + index * (set + 101)) % 30_000)).padStart(5, "0")}`;
  const line = (set: number) =>
    [`Set ${set}`, "", ...Array.from({ length: 15 + (set % 200) }, (_, index) => member(set, index))].join(
      "\t",
    );
  return Buffer.from(Array.from({ length: 5000 }, (_, set) => line(set)).join("\n"));
}

export async function timeInteractions(browser: Browser, url: string, report: Report) {
  await timeExample(browser, url, report);
  const page = await openPage(browser, url, 2);
  page.setDefaultTimeout(60_000);
  await page.evaluate(watch);
  await loadStudy(page, baseline());
  await response(page, () => run(page));
  await openTab(page, "By cell type");
  await timeViews(page, report);
  await timeExports(page, report);
  await page.context().close();
}
