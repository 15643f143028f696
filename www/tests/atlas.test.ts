import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { exampleStudy, expectAccessible, loadStudy, run, SITE, visit } from "./harness";

async function expectTuberculosisAnswer(page: Page) {
  await loadStudy(page, exampleStudy("tuberculosis"));
  await page.getByText("The data look like human blood").first().waitFor();
  await run(page);
  await page
    .getByRole("region", { name: "The answer" })
    .getByText(/more Neutrophils/)
    .waitFor();
}

const references = (addresses: string[]) =>
  addresses.flatMap((url) => url.match(/(human|mouse)-[a-z]+\.tsv/)?.[0] ?? []);

test("tuberculosis goes from two files to an answer, and does so offline after one use", async () => {
  const { page, server } = await visit({ serviceWorkers: "allow", expectErrors: true });
  const asked: string[] = [];
  page.context().on("request", (request) => asked.push(request.url()));
  await expectTuberculosisAnswer(page);

  const kept = () => page.evaluate(async () => Boolean(await caches.match("data/human-blood.tsv.gz")));
  await expect.poll(kept, { timeout: 30_000 }).toBe(true);
  expect(
    asked.filter((url) => !url.startsWith("data:") && new URL(url).origin !== new URL(server.url).origin),
  ).toEqual([]);
  expect(new Set(references(asked))).toEqual(new Set(["human-blood.tsv"]));

  await server.stop();
  await page.context().setOffline(true);
  const offline = await page.context().newPage();
  offline.setDefaultTimeout(60_000);
  await page.close();
  await offline.goto(`${server.url}?threads=2`);
  await expectTuberculosisAnswer(offline);
});

test("influenza is mouse brain, its tissue and level can be changed, and its genes have symbols", async () => {
  const { page } = await visit();
  await loadStudy(page, exampleStudy("influenza"));
  await page.getByText("The data look like mouse brain").first().waitFor();
  await expectAccessible(page);

  await page.getByLabel("Level of detail").selectOption({ label: "4 cell types" });
  await page.getByText(/The 6 cell types are tested as 4, as you chose/).waitFor();
  await page.getByLabel("Built-in reference").selectOption("mouse-liver");
  await page.getByText("The data look like mouse brain, and the reference is of mouse liver.").waitFor();
  await page.getByLabel("Built-in reference").selectOption("none");
  await page.getByText("No reference is used, as you chose.").waitFor();

  await run(page);
  await page.getByLabel("Find genes").fill("Plp1");
  await page.getByRole("button", { name: /Plp1/ }).first().waitFor();
});

test("the site has the notices of its libraries and its data", () => {
  const notice = (name: string) => readFileSync(join(SITE, `data/${name}.NOTICE.txt`), "utf8");
  for (const library of [
    "preact",
    "@observablehq/plot",
    "d3-scale",
    "comlink",
    "nalgebra",
    "rayon",
    "encoding_rs",
  ])
    expect(notice("libraries")).toMatch(new RegExp(`^==== (.*, )?${library}(, .*)? ====$`, "m"));
  expect(notice("atlas")).toMatch(/NanoString.*Broad Institute.*==== quanTIseq ====.*==== biolearn ====/s);
  expect(notice("examples")).toContain("David Jenkins");
  const manual = readFileSync(join(SITE, "manual/NOTICE.html"), "utf8");
  for (const name of ["atlas", "go", "examples"]) expect(manual).toContain(`href="data/${name}.NOTICE.txt"`);
});
