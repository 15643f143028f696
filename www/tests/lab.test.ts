import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { button, expectAccessible, ROOT, readTsv, save, visit } from "./harness";

const open = async (link: string) => (await visit({ address: `?threads=2#${link}` })).page;
const tick = (page: Page, name: string, on: boolean) =>
  page.getByRole("checkbox", { name, exact: true }).setChecked(on);

async function type(page: Page, label: string, value: string) {
  await page.getByLabel(label, { exact: true }).fill(value);
  await page.keyboard.press("Tab");
}

test("a quick preset shows results as they come, and resumes after Cancel and a change of section", async () => {
  const page = await open("lab/benchmark");
  await button(page, "Full: Samples a group and fold change").click();
  await page.getByText(/8,500 runs, which will take about .* h\./).waitFor();

  await button(page, "Quick: SCADIE against the NNLS update, csSAM and TOAST").click();
  await page.getByRole("img", { name: /^ROC/ }).waitFor();
  await button(page, "Cancel").click();
  await page.getByText("Paused.").waitFor();
  const before = readTsv(await save(page, "Download table"));
  await page.getByRole("link", { name: "Learn" }).click();
  await page.getByRole("link", { name: "Lab" }).click();
  expect(readTsv(await save(page, "Download table"))).toEqual(before);

  await button(page, "Resume").click();
  const claim = page.getByRole("listitem").filter({ hasText: "SCADIE beats csSAM and TOAST" });
  await claim.getByText(/^Here: SCADIE 0\.9/).waitFor();
  const counted = (rows: typeof before) => rows.reduce((sum, { replicates }) => sum + Number(replicates), 0);
  const countedNow = async () => counted(readTsv(await save(page, "Download table")));
  await expect.poll(countedNow, { timeout: 60_000 }).toBeGreaterThan(counted(before));
  await button(page, "Cancel").click();
  await page.getByText("Paused.").waitFor();
  await expectAccessible(page);
});

test("a grid of one's own runs to its end, and more replicates add to it", async () => {
  const page = await open("lab/benchmark");
  for (const method of ["Sift", "TCA"]) await tick(page, method, false);
  await type(page, "Genes", "500");
  await button(page, "Start").click();
  await page.getByText("Finished 6 runs.").waitFor();
  await type(page, "Replicates", "4");
  await button(page, "Resume").click();
  await page.getByText("Finished 8 runs.").waitFor();

  const power = readTsv(await save(page, "Download table")).filter(({ measure }) => measure === "power");
  expect(power.map(({ scenario, replicates }) => `${scenario} ${replicates}`)).toEqual([
    "Baseline 4",
    "Small study 4",
  ]);
  expect(Number(power[0]?.mean)).toBeGreaterThan(2 * Number(power[1]?.mean));
});

test("the planner ends in a sentence for each cell type", async () => {
  const page = await open("lab/plan");
  await page.getByLabel("Method", { exact: true }).selectOption("toast");
  for (const name of ["2-fold", "40", "70", "200"]) await tick(page, name, false);
  await page.getByText(/^6 runs, which will take/).waitFor();
  await button(page, "Start").click();
  await page.getByText("Finished 6 runs.").waitFor();

  const needed = async (power: string) => {
    await type(page, "Power wanted (%)", power);
    const answer = page.getByText(new RegExp(`^About \\d+ a group for ${power}% power in Monocyte`));
    return Number.parseInt((await answer.innerText()).slice("About ".length), 10);
  };
  expect(await needed("30")).toBeLessThan(await needed("55"));
  await expectAccessible(page);
});

test("a simulation opens from its link, and a study's own figures stay out of links", async () => {
  const page = await open(
    "lab/simulate?genes=300&controls=25&cases=-4&tissue=moon&depth=1e999&constructor=1",
  );
  expect(await page.getByLabel("Cases", { exact: true }).inputValue()).toBe("100");
  await expect.poll(() => page.url()).toMatch(/#lab\/simulate\?genes=300&controls=25$/);
  await button(page, "Make the files").click();
  const bulk = readTsv(await save(page, "Save bulk.tsv"));
  expect([bulk.length, Object.keys(bulk[0] ?? {}).length]).toEqual([300, 126]);
  await expectAccessible(page);

  await button(page, "Open in Analyse").click();
  await page.getByText(/^Finished in/).waitFor();
  await page.getByRole("link", { name: "Lab" }).click();
  await page.getByLabel("Modelled on").selectOption("study");
  await type(page, "Cases", "30");
  expect(await page.getByLabel("Controls", { exact: true }).inputValue()).toBe("25");
  await expect.poll(() => page.url()).toMatch(/#lab\/simulate$/);
});

test("single cells are pooled into samples of their own cell types", async () => {
  const page = await open("analyse");
  await page
    .getByLabel("Single cells")
    .setInputFiles(join(ROOT, "tests/reference/sim-singlecell/cells.h5ad"));
  await page.getByRole("link", { name: "Lab" }).click();
  await page.getByLabel("Modelled on").selectOption("cells");
  await button(page, "Make the files").click();
  const [mix = {}] = readTsv(await save(page, "Save proportions.tsv"));
  expect(Object.keys(mix).slice(1)).toEqual(["B", "CD4", "Monocyte", "NK"]);
});

test("a lesson follows its slider, and its link holds the settings", async () => {
  const page = await open("learn/mix?share=banana&people=7");
  const calls = async () => Number(/calls (\d+) of/.exec(await page.locator(".finding").innerText())?.[1]);
  await expect.poll(calls).toBeGreaterThan(100);
  expect(await page.getByLabel("People in each group").inputValue()).toBe("30");

  await page.getByLabel("Neutrophils in patients").fill("0.4");
  await expect.poll(calls).toBe(0);
  await expect.poll(() => page.url()).toMatch(/#learn\/mix\?share=0\.4$/);
  await page.reload();
  await expect.poll(calls).toBe(0);

  for (const figure of ["One gene in everybody", "Ridge", "Every true change"]) {
    await page.getByRole("link", { name: /^Next/ }).click();
    await page.getByRole("img", { name: figure }).waitFor();
  }
  await expectAccessible(page);
});
