/** The main path, from files to downloaded results. */
import { expect, test } from "vitest";
import {
  chooseMethods,
  commandLineResults,
  expectSameRows,
  idle,
  loadStudy,
  openSettings,
  readTsv,
  realStudy,
  run,
  save,
  simulatedStudy,
  visit,
} from "./harness";

const counts = simulatedStudy("sim-counts");

test("three files, Run and Download are enough", async () => {
  const { page } = await visit();
  await loadStudy(page, counts);
  await page.getByText("A positive effect means higher in case than in control").first().waitFor();
  await run(page);
  expectSameRows(readTsv(await save(page, "Download results")), commandLineResults(counts), 1e-4);
});

test("SCADIE on a real study, on two threads, agrees with the command line", async ({ skip }) => {
  const study = realStudy("real-ad") ?? skip();
  const { page } = await visit();
  await loadStudy(page, study);
  await chooseMethods(page, ["SCADIE"]);
  await run(page);
  await page.getByText("on 2 threads").waitFor();
  const rows = readTsv(await save(page, "Download results"));
  expect(rows.length).toBe(11_669 * 5);
  expectSameRows(rows, commandLineResults(study, "--method", "scadie"));
});

test("every method that takes covariates runs with them from the form, and the rest say why not", async () => {
  const { page } = await visit();
  await loadStudy(page, counts);
  const methods = ["Sift", "TOAST", "CellDMC", "CeDAR", "TCA", "CARseq", "DESeq2", "csSAM", "Unico"];
  await chooseMethods(page, [...methods, "LRCDE"]);
  for (const name of ["age", "batch"]) await page.getByRole("checkbox", { name, exact: true }).check();
  await page
    .locator("#study")
    .getByText(/LRCDE cannot adjust for covariates.*TOAST.* can serve/)
    .waitFor();

  await chooseMethods(page, methods);
  await run(page);
  const expected = commandLineResults(counts, "--covariates", "age,batch", "--method", methods.join(","));
  expectSameRows(readTsv(await save(page, "Download results")), expected, 1e-3);
});

test("the as-published switch and an option from the form reach the methods", async () => {
  const { page } = await visit();
  await loadStudy(page, counts);
  await chooseMethods(page, ["LRCDE", "SCADIE"]);
  await page.getByLabel("As published").check();
  await page.getByText("SCADIE options").click();
  await page.getByLabel("Warm-up rounds").fill("3");
  await page.getByLabel("Warm-up rounds").blur();
  await run(page);
  const expected = commandLineResults(
    counts,
    "--method",
    "lrcde,scadie",
    "--as-published",
    "--set",
    "scadie.warm_up_rounds=3",
  );
  expectSameRows(readTsv(await save(page, "Download results")), expected);
});

test("repeated measures run with ISLET and Sift, and the study check offers the subject column", async () => {
  const study = simulatedStudy("sim-repeated");
  const { page } = await visit();
  await loadStudy(page, study);
  await page
    .locator("#design")
    .getByRole("button", { name: /subject/ })
    .click();
  await page.getByText("with samples grouped by subject").waitFor();
  await chooseMethods(page, ["Sift", "ISLET"]);
  await run(page);
  expectSameRows(
    readTsv(await save(page, "Download results")),
    commandLineResults(study, "--subject", "subject", "--method", "sift,islet"),
    1e-3,
  );
});

test("methylation without proportions runs with HIRE", async () => {
  const { bulk, samples } = simulatedStudy("sim-methylation");
  const { page } = await visit();
  await loadStudy(page, { bulk, samples });
  await run(page);
  expectSameRows(
    readTsv(await save(page, "Download results")),
    commandLineResults({ bulk, samples }, "--method", "hire"),
    1e-3,
  );
});

test("SCADIE tests three groups, overall and in pairs", async () => {
  const { page } = await visit();
  await loadStudy(page, counts);
  await page.getByLabel("Compare by").selectOption("batch");
  await chooseMethods(page, ["SCADIE"]);
  const comparisons = async () => {
    await run(page);
    return [...new Set(readTsv(await save(page, "Download results")).map((row) => row.comparison))].sort();
  };
  expect(await comparisons()).toEqual(["a vs c", "b vs c"]);
  await openSettings(page);
  await page.getByLabel("Test", { exact: true }).selectOption("any_level");
  expect(await comparisons()).toEqual(["any batch"]);
});

test("on a plain static host the page runs on one thread, and says so", async () => {
  const { page } = await visit({ isolated: false });
  await page.getByText("one thread").waitFor();
  await loadStudy(page, counts);
  await chooseMethods(page, ["TOAST"]);
  await run(page);
  expectSameRows(
    readTsv(await save(page, "Download results")),
    commandLineResults(counts, "--method", "toast"),
  );
  expect(await page.getByRole("button", { name: /^Reload/ }).count()).toBe(0);
});

test("the rehearsal that the file chooser starts leaves no trace", async () => {
  const { page } = await visit();
  await Promise.all([page.waitForEvent("filechooser"), page.getByLabel(/^Expression/).click()]);
  await loadStudy(page, counts);
  await idle(page);
  expect(await page.locator("#results svg.plot").count()).toBe(0);
  await run(page);
  expectSameRows(readTsv(await save(page, "Download results")), commandLineResults(counts), 1e-4);
});
