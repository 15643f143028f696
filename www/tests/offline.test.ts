import { appendFileSync, cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { release } from "../offline/release.mjs";
import {
  loadStudy,
  openSimulatedExample,
  SITE,
  save,
  scratchFolder,
  serveSite,
  simulatedStudy,
  visit,
} from "./harness";

const study = simulatedStudy("sim-counts");
const threaded = (page: Page) => page.getByText(/running in this tab on 2 threads/).waitFor();
const controlled = (page: Page) => page.waitForFunction(() => navigator.serviceWorker.controller);
const cached = (page: Page) =>
  page.evaluate(async () => {
    const kept = await Promise.all(
      (await caches.keys()).map(async (name) => (await caches.open(name)).keys()),
    );
    return kept.map((requests) => requests.map(({ url }) => url));
  });

test("on a host without headers, an untouched page gains its threads, and can be installed", async () => {
  const { page, server } = await visit({ isolated: false, serviceWorkers: "allow" });
  await threaded(page);
  expect(await page.getByText(/one thread/).count()).toBe(0);
  const policy = await page.evaluate(async () =>
    (await fetch("app/worker.js")).headers.get("content-security-policy"),
  );
  expect(policy).toContain("connect-src 'self'");

  const tools = await page.context().newCDPSession(page);
  const { installabilityErrors } = await tools.send("Page.getInstallabilityErrors");
  expect(installabilityErrors.filter(({ errorId }) => errorId !== "in-incognito")).toEqual([]);

  await openSimulatedExample(page);
  await expect.poll(async () => (await cached(page)).flat()).toContain(`${server.url}data/go-bp.gmt.gz`);
  for (const address of (await cached(page)).flat())
    readFileSync(join(SITE, address.replace(server.url, "")));
});

/** A copy of the site that a test may change, and a page that has not yet visited it. */
async function ownSite(isolated: boolean) {
  const folder = scratchFolder();
  cpSync(SITE, folder, { recursive: true });
  const server = await serveSite(folder, isolated);
  onTestFinished(server.stop);
  const { page } = await visit({ serviceWorkers: "allow", address: null, expectErrors: true });
  const change = (mark: string) => appendFileSync(join(folder, "app/main.js"), `\nwindow.mark = "${mark}";`);
  return { page, folder, change, address: `${server.url}?threads=2` };
}

const markOf = (page: Page) => page.evaluate("window.mark");
const lookForUpdate = (page: Page) =>
  page.evaluate(async () => {
    const { installing } = await (await navigator.serviceWorker.ready).update();
    while (installing?.state === "installing") await new Promise((next) => setTimeout(next, 50));
  });

test("a page in use is offered its threads, and never reloaded over unsaved work", async () => {
  const { page, address } = await ownSite(false);
  await page.addInitScript(() => addEventListener("load", () => document.body.click()));
  await page.goto(address);
  await loadStudy(page, study);
  const reload = page.getByRole("button", { name: "Reload to use all cores" });
  await expect.poll(() => reload.isDisabled()).toBe(true);
  await page
    .getByText(/400 genes in/)
    .first()
    .waitFor();
  await page.getByRole("button", { name: "Run", exact: true }).click({ trial: true });

  await save(page, "Save the project");
  await reload.click();
  await threaded(page);
});

test("a new version waits for the old one's tabs, and is never mixed with it", async () => {
  const { page, folder, change, address } = await ownSite(true);
  await page.goto(address);
  await controlled(page);
  await loadStudy(page, study);

  // A host halfway through an upload has files that its service worker does not name.
  change("first");
  await release(folder);
  change("second");
  await lookForUpdate(page);
  expect(await page.evaluate(async () => (await navigator.serviceWorker.ready).waiting)).toBeNull();

  await release(folder);
  await lookForUpdate(page);
  await page.getByText(/A new version/).waitFor();
  expect(await page.evaluate(async () => (await fetch("app/main.js")).text())).not.toContain("window.mark");

  const other = await page.context().newPage();
  await other.goto(address);
  await other.getByRole("button", { name: "Reload with the new version" }).click();
  await other.getByText(/Close the other cellsift tabs/).waitFor();
  expect([await markOf(page), await markOf(other)]).toEqual([undefined, undefined]);
  await other.close();

  await save(page, "Save the project");
  // A busy browser counts a closed tab for a while, so the button is pressed again, as a user would.
  const afterPressing = async () => {
    await page
      .getByRole("button", { name: "Reload with the new version" })
      .click({ timeout: 2000 })
      .catch(() => {});
    return markOf(page).catch(() => undefined);
  };
  await expect.poll(afterPressing, { interval: 1000 }).toBe("second");
  expect(await cached(page)).toHaveLength(1);
});

test("a development build removes the service worker, so that no file is stale", async () => {
  const { page, folder, change, address } = await ownSite(true);
  await page.goto(address);
  await controlled(page);
  change("first");
  await release(folder, { development: true });
  await page.reload();
  await page.waitForFunction(() => Reflect.get(window, "mark") === "first");

  change("second");
  await page.reload();
  expect(await markOf(page)).toBe("second");
});
