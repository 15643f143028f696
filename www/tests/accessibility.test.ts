/** axe finds no fault on any step, in either theme, and nothing overflows a phone's screen. */
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import {
  button,
  chooseMethods,
  expectAccessible,
  idle,
  loadStudy,
  openSettings,
  run,
  simulatedStudy,
  visit,
} from "./harness";

async function expectNoFaults(page: Page, view: string) {
  await idle(page);
  await expectAccessible(page);
  expect
    .soft(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth), `${view} overflows`)
    .toBeLessThanOrEqual(0);
}

async function unfold(page: Page) {
  const folded = page.locator("details:not([open]) > summary:visible");
  while ((await folded.count()) > 0) await folded.first().click();
}

async function checkEachTab(page: Page) {
  for (const tab of await page.getByRole("tablist").first().getByRole("tab").all()) {
    await tab.click();
    await expectNoFaults(page, await tab.innerText());
  }
}

async function severalMethods(page: Page) {
  const { bulk, samples } = simulatedStudy("sim-counts");
  await loadStudy(page, { bulk, samples });
  await page.getByLabel("Signature", { exact: true }).setInputFiles(bulk.replace("bulk", "signature"));
  await chooseMethods(page, ["Sift", "CeDAR", "SCADIE"]);
  await run(page);
}

const realExample = (page: Page) => button(page, "Influenza in mouse brain").click();

test.for([
  { colorScheme: "light", viewport: { width: 1280, height: 800 }, open: severalMethods },
  { colorScheme: "dark", viewport: { width: 390, height: 800 }, open: realExample },
] as const)("every view, $colorScheme, $viewport.width wide", async ({ open, ...screen }) => {
  const { page } = await visit(screen);
  await expectNoFaults(page, "empty");
  await open(page);
  await page.locator("#results svg.plot").first().waitFor();
  await checkEachTab(page);
  await openSettings(page);
  await unfold(page);
  await expectNoFaults(page, "unfolded");
  for (const section of ["Lab", "Learn"]) {
    await page.getByRole("link", { name: section, exact: true }).click();
    await page.getByRole("tablist", { name: "Views of the results" }).waitFor({ state: "detached" });
    await page.getByRole("tab").first().waitFor();
    await checkEachTab(page);
  }
});
