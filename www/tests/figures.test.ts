/** Saved figures can go straight into a paper. */
import { readFileSync } from "node:fs";
import { crc32 } from "node:zlib";
import { expect, test } from "vitest";
import { button, chooseMethods, idle, loadStudy, run, save, simulatedStudy, visit } from "./harness";
import { variant } from "./tables";

const study = simulatedStudy("sim-counts");

test("a saved figure has its provenance, and the size and resolution that were chosen", async () => {
  const { page } = await visit();
  await loadStudy(page, study);
  await page.getByRole("checkbox", { name: "age", exact: true }).check();
  await chooseMethods(page, ["TOAST"]);
  await run(page);
  await page
    .getByRole("button", { name: /^Size for saving/ })
    .first()
    .click();
  await page.getByLabel("Width").selectOption({ label: "Two columns (174 mm)" });
  await page.getByLabel("Resolution of a PNG").selectOption({ label: "600 dpi" });

  const svg = readFileSync(await save(page, / as SVG$/), "utf8");
  expect(svg).toContain('width="174mm"');
  expect(svg).toContain("TOAST; case vs control, adjusted for age; FDR below 5%");
  const png = readFileSync(await save(page, / as PNG$/));
  expect(png.readUInt32BE(16)).toBe(Math.round((174 / 25.4) * 600));
  const chunk = png.indexOf("pHYs");
  expect(Math.round(png.readUInt32BE(chunk + 4) * 0.0254)).toBe(600);
  expect(png.readUInt32BE(chunk + 13)).toBe(crc32(png.subarray(chunk, chunk + 13)));
});

test("long names are whole, and a cell type keeps its colour through a merge", async () => {
  const long = (kind: string) => `Central memory T lymphocytes, ${kind} positive`;
  const names = (row: string[]) => row.map((cell) => (/^CD\d$/.test(cell) ? long(cell) : cell));
  const { page } = await visit();
  await loadStudy(page, { ...study, proportions: variant(study.proportions, "mix.tsv", names) });
  const svg = readFileSync(await save(page, "Save Cell mix by group as SVG"), "utf8");
  const words = svg.replace(/<[^>]*>/g, " ").replace(/\s+/g, " ");
  for (const kind of ["CD4", "CD8"]) expect(words).toContain(long(kind));

  const key = page.getByRole("figure").filter({ hasText: "Cell mix by sample" }).getByRole("listitem");
  const colour = () => key.getByText("NK", { exact: true }).locator("span").getAttribute("style");
  const before = await colour();
  await page.getByText("Merge, rename or drop cell types", { exact: true }).click();
  for (const kind of ["CD4", "CD8"]) await page.getByRole("checkbox", { name: long(kind) }).check();
  await button(page, "Merge").click();
  await idle(page);
  await expect.poll(() => key.count()).toBe(5);
  expect(await colour()).toBe(before);
});
