/** Crashes and new files leave the data loaded and the page working. */
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import {
  cellsift,
  chooseMethods,
  loadStudy,
  readTsv,
  run,
  save,
  scratchFolder,
  simulatedStudy,
  startLongRun,
  studyIn,
  visit,
} from "./harness";

const counts = simulatedStudy("sim-counts");

async function expectWorkingPage(page: Page, genes: number) {
  await chooseMethods(page, ["TOAST"]);
  await run(page);
  const rows = readTsv(await save(page, "Download results"));
  expect([rows.length, [...new Set(rows.map((row) => row.method))]]).toEqual([6 * genes, ["toast"]]);
}

test("new files in mid-run stop it, and the results are theirs alone", async () => {
  const { page } = await visit();
  await loadStudy(page, simulatedStudy("sim-scadie"));
  await startLongRun(page);
  await loadStudy(page, counts);
  await expectWorkingPage(page, 400);
});

test("running out of memory gets a message, and the page still works", async () => {
  const { page } = await visit({ expectErrors: true });
  await loadStudy(page, counts);
  await chooseMethods(page, ["TOAST", "csSAM"]);
  await page.getByText("csSAM on 400 genes").waitFor();
  // Takes all the memory that the module could still grow into, and then all that it has free.
  await page.workers()[0]?.evaluate(async (glue) => {
    const wasm = await (await new Function("url", "return import(url)")(glue)).default();
    wasm.memory.grow(65_536 - wasm.memory.buffer.byteLength / 65_536);
  }, new URL("cellsift.js", page.url()).href);
  const folder = scratchFolder();
  cellsift("simulate", "--genes", "20000", "--out", folder);
  await page.getByLabel(/^Expression/).setInputFiles(studyIn(folder).bulk);
  await page.getByRole("alert").getByText("ran out of memory").waitFor();
  await expectWorkingPage(page, 400);
});

test("many rounds of loading, running and cancelling do not grow memory", async () => {
  const { page } = await visit();
  const memory = () =>
    page.evaluate(
      () => (performance.getEntriesByName("cellsift:memory").at(-1) as PerformanceMark).detail as number,
    );
  const sizes = [];
  for (let round = 0; round < 25; round++) {
    await loadStudy(page, counts);
    if (round % 5 === 0) {
      await chooseMethods(page, ["CARseq"]);
      await page.getByRole("button", { name: "Run", exact: true }).click();
      await loadStudy(page, counts);
      await chooseMethods(page, ["TOAST"]);
    }
    await run(page);
    sizes.push(await memory());
  }
  // Leaking one copy of the matrix a round would add 4 MB.
  expect((sizes[24] ?? 0) - (sizes[5] ?? 0)).toBeLessThan(1e6);
});
