/** The part of the program that is fetched on demand. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import {
  button,
  chooseMethods,
  commandLineResults,
  expectSameRows,
  idle,
  loadStudy,
  readTsv,
  run,
  SITE,
  save,
  simulatedStudy,
  visit,
} from "./harness";
import { cellsOf, saved, text } from "./tables";

const LATER = /later-\w+\.wasm$/;
const SECTIONS = /sections-\w+\.js$/;
const study = simulatedStudy("sim-counts");

test("the examples, and a study of one's own, need under 1.5 MB of the program", async () => {
  const { page, server } = await visit({ address: null });
  const fetched = new Set<string>();
  await page.context().route(LATER, (route) => route.fulfill({ status: 204 }));
  await page.context().route(SECTIONS, (route) => route.fulfill({ contentType: "text/javascript" }));
  page.context().on("request", (request) => SECTIONS.test(request.url()) || fetched.add(request.url()));
  await page.goto(`${server.url}index.html`);
  for (const example of ["Tuberculosis in human blood", "Influenza in mouse brain", "A simulated study"]) {
    await button(page, example).click();
    await page.locator("#results svg.plot").first().waitFor();
    await idle(page);
    expect(await page.getByRole("alert").allInnerTexts()).toEqual([]);
    await button(page, "Start afresh").click();
  }
  await loadStudy(page, study);
  await chooseMethods(page, ["Sift", "TOAST"]);
  await run(page);
  expect(readTsv(await save(page, "Download results")).length).toBe(2 * 400 * 6);

  const files = [...fetched].filter((url) => url.startsWith(server.url) && !url.includes("/data/"));
  const sizes = files.map((url) => gzipSync(readFileSync(join(SITE, url.slice(server.url.length)))).length);
  const total = sizes.reduce((sum, size) => sum + size);
  console.info(`${total} bytes, gzipped, before a first result`);
  expect(total).toBeLessThan(1.5e6);
});

test("after a first result, every thread can run the rest without the connection", async () => {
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

test("a part that cannot be fetched is named, and the files stay loaded", async () => {
  const { page } = await visit({ expectErrors: true });
  await page.context().route(LATER, (route) => route.abort());
  await loadStudy(page, study);
  await chooseMethods(page, ["DESeq2"]);
  await expect(run(page)).rejects.toThrow(/A part of cellsift could not be loaded/);
  await page.context().unroute(LATER);
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await page.getByText(/^Finished in/).waitFor();
});

test.for([
  ["Windows-1252", "contr\xf4le \xe9tendu", "contrôle étendu"],
  [
    "Shift JIS",
    "\x82\xbd\x82\xa2\x82\xb5\x82\xe5\x82\xa4\x82\xcc\x8c\x92\x8d\x4e\x8e\xd2",
    "たいしょうの健康者",
  ],
  ["GBK", "\xbd\xa1\xbf\xb5\xb6\xd4\xd5\xd5\xd7\xe9", "健康对照组"],
])("a sheet in %s is read with the tables that come later", async ([, bytes, word]) => {
  const sheet = Buffer.from(text(cellsOf(study.samples)).replaceAll("control", bytes), "latin1");
  const { page } = await visit();
  await loadStudy(page, { ...study, samples: saved("sheet.tsv", sheet) });
  await expect
    .poll(() => page.getByLabel("Reference group").locator("option").allInnerTexts())
    .toContain(word);
});
