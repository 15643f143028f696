/** The part of the program that is fetched on demand. A build without Binaryen has none. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import {
  chooseMethods,
  commandLineResults,
  expectSameRows,
  loadStudy,
  openSimulatedExample,
  readTsv,
  run,
  SITE,
  save,
  simulatedStudy,
  visit,
} from "./harness";

const LATER = /later-\w+\.wasm$/;
const whenSplit = test.runIf(readdirSync(join(SITE, "data")).some((file) => LATER.test(file)));
const study = simulatedStudy("sim-counts");

whenSplit("the example, and a study of one's own, need under 1.5 MB of the program", async () => {
  const { page, server } = await visit();
  await page.getByText("running in this tab").waitFor();
  const fetched = new Set<string>();
  await page.context().route(LATER, (route) => route.fulfill({ status: 204 }));
  page.context().on("request", (request) => fetched.add(request.url()));
  await page.goto(`${server.url}index.html`);
  await openSimulatedExample(page);
  await page
    .getByRole("img", { name: /volcano plot/ })
    .first()
    .waitFor();
  await loadStudy(page, study);
  await chooseMethods(page, ["Sift", "TOAST"]);
  await run(page);
  expect(readTsv(await save(page, "Download results")).length).toBe(2 * 400 * 6);

  const files = [...fetched].filter((url) => url.startsWith(server.url) && !LATER.test(url));
  const sizes = files.map((url) => gzipSync(readFileSync(join(SITE, url.slice(server.url.length)))).length);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(1.5e6);
});

whenSplit("after a first result, every thread can run the rest without the connection", async () => {
  const { page, server } = await visit();
  const arrived = page.context().waitForEvent("requestfinished", (request) => LATER.test(request.url()));
  await loadStudy(page, study);
  await run(page);
  await arrived;
  await server.stop();
  await chooseMethods(page, ["DESeq2"]);
  await run(page);
  expectSameRows(
    readTsv(await save(page, "Download results")),
    commandLineResults(study, "--method", "deseq2"),
  );
});

whenSplit("a part that cannot be fetched is named, and the files stay loaded", async () => {
  const { page } = await visit({ expectErrors: true });
  await page.context().route(LATER, (route) => route.abort());
  await loadStudy(page, study);
  await chooseMethods(page, ["DESeq2"]);
  await expect(run(page)).rejects.toThrow(/A part of cellsift could not be loaded/);
  await page.context().unroute(LATER);
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await page.getByText(/^Finished in/).waitFor();
});
