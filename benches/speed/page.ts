/** Timings in Chromium, made through the page's own controls. */
import type { Browser, Page } from "playwright-core";
import { button, chooseMethods, idle, loadStudy, run, save } from "../../www/tests/site";
import type { Case } from "./cases";
import type { Measure } from "./native";

const PATIENCE_MS = 1_800_000;
/** How long a person takes to find a file, at the least. */
const CHOOSING_MS = 3000;

export async function openPage(browser: Browser, url: string, threads: number): Promise<Page> {
  const page = await browser.newPage({ serviceWorkers: "block", viewport: { width: 1280, height: 900 } });
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("dialog", (dialog) => dialog.accept());
  await page.goto(`${url}?threads=${threads}`);
  await page.getByText("running in this tab").waitFor();
  return page;
}

/** Opens the file chooser and takes as long as a person would. */
export async function startChoosing(page: Page) {
  page.on("filechooser", () => {});
  await page.getByLabel(/^Expression/).click();
  await page.waitForTimeout(CHOOSING_MS);
}

/** The seconds of the page's latest measure of `step`. */
export const measured = (page: Page, step: string) =>
  page.evaluate(
    (name) => (performance.getEntriesByName(name).at(-1)?.duration ?? Number.NaN) / 1000,
    `cellsift:${step}`,
  );

async function timeProfiles(page: Page): Promise<number> {
  const name = "Save the profiles";
  if (!(await button(page, name).isVisible()))
    await page.getByText("Each sample’s levels in each cell type").click();
  const started = performance.now();
  await save(page, name);
  return (performance.now() - started) / 1000;
}

/** Notes when the first file is chosen, and when the first plot of the results is there. */
function markEnds() {
  addEventListener("change", () => performance.mark("bench:files"), { capture: true, once: true });
  new MutationObserver((_, observer) => {
    if (!document.querySelector("#results svg.plot")) return;
    performance.mark("bench:answer");
    observer.disconnect();
  }).observe(document.body, { childList: true, subtree: true });
}

async function timeWhole(page: Page): Promise<number> {
  await page.locator("#results svg.plot").first().waitFor();
  return page.evaluate(
    () => performance.measure("bench:whole", "bench:files", "bench:answer").duration / 1000,
  );
}

/** Loads the case's files, which drops everything cached, and runs it. */
export async function timePage(
  page: Page,
  { study, method, step, published, covariates = [], subject, estimator, drop }: Case,
): Promise<Measure> {
  const files = study();
  if (step === "whole") {
    if (await button(page, "Start afresh").isVisible()) await button(page, "Start afresh").click();
    await page.locator("#results svg.plot").first().waitFor({ state: "detached" });
    await idle(page);
    await page.evaluate(markEnds);
  }
  await loadStudy(page, files);
  if (files.signature) await page.getByLabel("Signature", { exact: true }).setInputFiles(files.signature);
  if (files.cells) await page.getByLabel("Single cells", { exact: true }).setInputFiles(files.cells);
  if (files.labels) await page.getByLabel("Cell labels", { exact: true }).setInputFiles(files.labels);
  if (estimator) await idle(page);
  if (estimator === "deconf")
    await page.getByRole("button", { name: "Estimate without a reference" }).click();
  else if (estimator) await page.getByLabel("Estimator", { exact: true }).selectOption(estimator);
  if (drop) {
    await page.getByText("Merge, rename or drop cell types", { exact: true }).click();
    await page.getByRole("checkbox", { name: drop }).check();
    await page.getByRole("button", { name: "Drop", exact: true }).click();
  }
  if (subject) await page.getByLabel("Same person or pair").selectOption(subject);
  for (const name of covariates) await page.getByRole("checkbox", { name, exact: true }).check();
  if (method) await chooseMethods(page, [method]);
  if (published) await page.getByLabel("As published").check();
  await run(page, PATIENCE_MS);
  const bytes = await page.evaluate(
    () => (performance.getEntriesByName("cellsift:memory").at(-1) as PerformanceMark).detail as number,
  );
  if (step === "profiles") return { seconds: await timeProfiles(page), bytes };
  if (step === "whole") return { seconds: await timeWhole(page), bytes };
  return { seconds: await measured(page, step ?? method?.toLowerCase() ?? ""), bytes };
}
