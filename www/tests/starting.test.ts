/** The page starts with whatever the browser can give it, and its first screen leads somewhere. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { button, expectAccessible, openSimulatedExample, SITE, save, serveSite, visit } from "./harness";
import { hasWebKit, launchWebKit } from "./webkit";

test("WebKitGTK, which is isolated but shares no memory, runs an example", async ({ skip }) => {
  if (!hasWebKit()) skip("WebKitWebDriver and xvfb-run are not both installed");
  const [webkit, server] = [await launchWebKit(), await serveSite(SITE)];
  onTestFinished(server.stop);
  await webkit.goto(server.url);
  await webkit.find('//footer[contains(., "running in this tab")]');
  await webkit.click('//button[. = "Try an example"]');
  expect(await webkit.find('//*[@id = "results"]//*[local-name() = "svg" and @role = "img"]')).toBeTruthy();
});

/** Visits the page with `code` run first in its worker. */
async function visitWith(code: string): Promise<Page> {
  const { page, server } = await visit({ address: null });
  const body = code + readFileSync(join(SITE, "app/worker.js"), "utf8");
  await page
    .context()
    .route("**/app/worker.js", (route) => route.fulfill({ body, contentType: "text/javascript" }));
  await page.goto(`${server.url}?threads=2`);
  return page;
}

test("a browser that grants only half a gigabyte still runs on its threads", async () => {
  const page = await visitWith(`WebAssembly.Memory = new Proxy(WebAssembly.Memory, {
    construct(Memory, [limits]) {
      if (limits.maximum > 8192) throw new RangeError("out of memory");
      return new Memory(limits);
    },
  });`);
  await openSimulatedExample(page);
  await page.getByText("on 2 threads").waitFor();
});

test("a browser whose workers can start no others runs on one thread", async () => {
  const page = await visitWith("globalThis.Worker = undefined;");
  await openSimulatedExample(page);
  await page.getByText("on 1 thread").waitFor();
});

test.for([
  ["Tuberculosis in human blood", "Verma et al. 2018"],
  ["Influenza in mouse brain", "Blackmore et al. 2017"],
])(
  "%s opens in one click, with its credit, its answer and its main figure in view",
  async ([title, credit]) => {
    const { page } = await visit();
    await button(page, title).click();
    await page.locator("#results").getByText(credit).waitFor();
    const answer = page.getByRole("region", { name: "The answer" });
    for (const part of [answer.getByRole("heading").first(), answer.locator("svg.plot").first()]) {
      await part.waitFor();
      const { top, bottom } = await part.evaluate((element) => element.getBoundingClientRect().toJSON());
      expect([top > 0, bottom <= 800]).toEqual([true, true]);
    }
    await expectAccessible(page);
  },
);

test("two files reach a saved figure in four clicks", async () => {
  const { page } = await visit();
  for (const [label, name] of [
    [/^Expression/, "tuberculosis-counts.tsv.gz"],
    [/^Samples/, "tuberculosis-samples.tsv"],
  ] as const) {
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), page.getByLabel(label).click()]);
    await chooser.setFiles(join(SITE, "data", name));
  }
  await button(page, "Run").click();
  await page.locator("#results svg.plot").first().waitFor();
  expect(readFileSync(await save(page, / as SVG$/), "utf8")).toMatch(/tb_hiv vs hiv_only; FDR below 5%/);
});

test("the templates are read as what they stand for", async () => {
  const { page } = await visit();
  const files = [];
  for (const name of ["expression.csv", "samples.csv", "proportions.csv"])
    files.push({ name, mimeType: "text/csv", buffer: readFileSync(await save(page, name)) });
  await page.getByLabel(/^Expression/).setInputFiles(files);
  await page.getByText("3 genes in 6 samples").first().waitFor();
  for (const { name } of files) await page.getByText(`✓ ${name}`).waitFor();
});

test("the manual and the lessons work offline after a short visit, and the manual's links lead somewhere", async () => {
  // A bare image makes the browser ask for an icon that the site lacks.
  const { page, server } = await visit({
    address: null,
    isolated: false,
    serviceWorkers: "allow",
    expectErrors: true,
  });
  await page.addInitScript(() => addEventListener("load", () => document.body?.click()));
  await page.goto(server.url);
  await button(page, "Reload to use all cores").waitFor();
  await page.goto(`${server.url}icon.svg`);
  const kept = async () => (await (await caches.open((await caches.keys())[0])).keys()).map(({ url }) => url);
  await expect.poll(() => page.evaluate(kept)).toContainEqual(expect.stringMatching(/later-\w+\.wasm$/));
  await server.stop();
  await page.goto(`${server.url}#learn`);
  await page.locator("svg.plot").first().waitFor();

  await page.getByRole("link", { name: "Manual" }).click();
  await page.getByRole("heading", { name: "Using the page" }).waitFor();
  await expectAccessible(page);
  const broken = await page.evaluate(async () => {
    const links = new Set(
      [...document.querySelectorAll(".manual nav a")].map((a) => a.getAttribute("href") ?? ""),
    );
    const broken = [];
    for (const link of links) {
      const [path, heading] = link.slice(1).split("?");
      const html = await fetch(`${path}.html`).then(
        (response) => response.text(),
        () => "",
      );
      if (!html.includes(heading ? `id="at-${heading}"` : "<h1")) broken.push(link);
      for (const [, found] of html.matchAll(/href="(#[^"]+)"/g)) links.add(found);
    }
    return broken;
  });
  expect(broken).toEqual([]);
});
