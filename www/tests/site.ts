/** The built site on a local server, in a real browser. Shared by the tests and the benchmark. */
import { readFile } from "node:fs/promises";
import { createServer, type RequestListener } from "node:http";
import { extname, join, normalize } from "node:path";
import { chromium, type Page } from "playwright-core";

const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
  ".webmanifest": "application/manifest+json",
};
const ISOLATION = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};
const SUB_PATH = "/tools/cellsift/";

export type Server = { url: string; stop: () => Promise<void> };

export async function listen(listener: RequestListener): Promise<Server> {
  const server = createServer(listener);
  await new Promise<void>((ready) => server.listen(0, "127.0.0.1", ready));
  const { port } = server.address() as { port: number };
  const stop = () => new Promise<void>((stopped) => server.close(() => stopped()).closeAllConnections());
  return { url: `http://127.0.0.1:${port}`, stop };
}

/** Serves `folder` from a sub-path; unless `isolated`, as a plain static host would, with no special headers. */
export async function serveSite(folder: string, isolated = true): Promise<Server> {
  const server = await listen(async (request, response) => {
    const path = normalize(new URL(request.url ?? "", "http://localhost").pathname).replace(
      /\/$/,
      "/index.html",
    );
    const body =
      path.startsWith(SUB_PATH) &&
      (await readFile(join(folder, path.slice(SUB_PATH.length))).catch(() => null));
    response.writeHead(body ? 200 : 404, {
      "Content-Type": TYPES[extname(path)] ?? "application/octet-stream",
      ...(isolated && ISOLATION),
    });
    response.end(body || "");
  });
  return { ...server, url: server.url + SUB_PATH };
}

export const launchChromium = () => chromium.launch({ executablePath: process.env.CHROMIUM });

export type StudyFiles = { bulk: string; samples: string; proportions?: string };

export async function loadStudy(page: Page, { bulk, samples, proportions }: StudyFiles) {
  await page.getByLabel(/^Expression/).setInputFiles(bulk);
  await page.getByLabel(/^Samples/).setInputFiles(samples);
  if (proportions) await page.getByLabel(/^Proportions/).setInputFiles(proportions);
}

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

/** Waits until every edit and file has been taken in. */
export const idle = (page: Page) => page.locator("main[aria-busy=false]").waitFor();

export const openTab = (page: Page, name: string) => page.getByRole("tab", { name, exact: true }).click();

/** The rows of the table of genes that is shown. */
export async function rowCount(page: Page) {
  const text = await page.getByText(/ of [\d,]+ rows?$|^No row matches/).innerText();
  return Number(text.match(/of ([\d,]+)/)?.[1]?.replaceAll(",", "") ?? 0);
}

/** Unfolds the settings, which fold away once there are results. */
export async function openSettings(page: Page) {
  if (await page.locator("#settings").isHidden())
    await page.getByRole("button", { name: "Settings", exact: true }).click();
}

/** Ticks just these methods, named as the page names them. */
export async function chooseMethods(page: Page, names: string[]) {
  await page.locator("#methods").waitFor({ state: "attached" });
  await page
    .locator("#study")
    .getByRole("button", { name: /^Method/ })
    .click();
  const methods = page.getByRole("group", { name: "Methods" });
  const box = (name: string) => methods.getByRole("checkbox", { name, exact: true });
  for (const name of names) await box(name).check();
  for (const label of await methods.locator("label:has(input:checked)").allInnerTexts()) {
    if (!names.includes(label.trim())) await box(label.trim()).uncheck();
  }
}

/** Presses Run and waits for its results; fails with the page's message if there is one instead. */
export async function run(page: Page, timeout = 170_000) {
  const before = await page.evaluate(() => performance.getEntriesByName("cellsift:memory").length);
  await page.getByRole("button", { name: "Run", exact: true }).click({ timeout });
  // Looking for a text over and over would take a tenth of the machine from the run.
  await page.waitForFunction(
    (runs) =>
      performance.getEntriesByName("cellsift:memory").length > runs ||
      document.querySelector(":is(#cautions, .status-bar) [role=alert]"),
    before,
    { polling: 100, timeout },
  );
  const refusal = page.locator("#cautions, .status-bar").getByRole("alert");
  await page
    .getByText(/^Finished in/)
    .or(refusal)
    .first()
    .waitFor({ timeout });
  if (await refusal.count()) throw new Error(await refusal.first().innerText());
}

/** Starts a run that would take far longer than any test waits. */
export async function startLongRun(page: Page) {
  await chooseMethods(page, ["csSAM"]);
  await page.getByText("csSAM options").click();
  await page.getByLabel("Permutations").fill("100000");
  await button(page, "Run").click();
  await page
    .locator(".job")
    .getByText(/^csSAM/)
    .waitFor();
}

export async function openSimulatedExample(page: Page) {
  await page.getByRole("button", { name: "A simulated study" }).click();
  await page.getByText(/^Finished in/).waitFor();
}

/** Presses a button and returns the path of the file that it saves. */
export async function save(page: Page, button: string | RegExp): Promise<string> {
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: button, exact: true }).first().click(),
  ]);
  return download.path();
}
