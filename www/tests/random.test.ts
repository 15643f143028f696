/** Hundreds of things that a user might do, in a seeded random order, against a plain model of what they chose. */
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { strFromU8, unzipSync } from "fflate";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { idle, loadStudy, save, scratchFolder, simulatedStudy, visit } from "./harness";
import { drop, variant } from "./tables";

const STEPS = 240;
const SEED = Number(process.env.CELLSIFT_SEED ?? 1);
const study = simulatedStudy("sim-counts");

/** Park and Miller's generator. */
function chooser(state: number) {
  return <T>(among: readonly T[]): T => {
    state = (state * 48_271) % 2_147_483_647;
    return among[state % among.length];
  };
}

type Choices = {
  reference: string;
  covariates: string[];
  leftOut: string[];
  merged: boolean;
  published: boolean;
};
/** What the loaded files lack: a column, a sample or a cell type. */
type Lacks = { samples: string; bulk: string; proportions: string };

/** The controls are worked where they are, folded or not: scrolling to each would take most of the time. */
const press = (page: Page, name: string) =>
  page.locator(`button:text-is("${name}"), button[aria-label="${name}"]`).first().dispatchEvent("click");
const toggle = (page: Page, label: string) =>
  page.locator(`label.check:text-is("${label}") input`).dispatchEvent("click");

const onScreen = (page: Page) =>
  page.evaluate(() => {
    const labels = [...document.querySelectorAll<HTMLLabelElement>("#settings label")];
    const control = (name: string) =>
      labels.find((label) => label.textContent === name)?.control as HTMLInputElement;
    const text = (selector: string) => document.querySelector(selector)?.textContent ?? "";
    return {
      choices: {
        reference: control("Reference group").value,
        covariates: ["age", "batch"].filter((name) => control(name)?.checked),
        leftOut: ["S001", "S002", "S003"].filter((id) =>
          /Bring back[^A-Z]*((S\d+[, and]*)+)/.exec(text("#data"))?.[1].includes(id),
        ),
        merged: control("CD4") === undefined,
        published: control("As published").checked,
      },
      cautions: text("#cautions"),
      results: text("#results") ? (text("#results").includes("Out of date") ? "marked" : "current") : "none",
    };
  });

test("after each of many random steps the controls show what was chosen, and nothing has gone unannounced", async () => {
  const pick = chooser(SEED * 7919);
  const without = (path: string, name: string, heading: string) => {
    let column = -1;
    return variant(path, `${name}-without-${heading || "nothing"}.tsv`, (row, line) => {
      if (line === 0) column = row.indexOf(heading);
      return row.filter((_, at) => at !== column);
    });
  };
  const { page } = await visit();
  page.on("dialog", (dialog) => dialog.accept());
  await loadStudy(page, study);
  for (const part of [
    "Sample sheet and column types",
    "Merge, rename or drop cell types",
    "Published methods, and options",
  ])
    await page.getByText(part, { exact: true }).click();
  for (const method of ["TOAST", "Sift"]) await toggle(page, method);
  await idle(page);

  let chosen: Choices = {
    reference: "control",
    covariates: [],
    leftOut: [],
    merged: false,
    published: false,
  };
  let lacks: Lacks = { samples: "", bulk: "", proportions: "" };
  let ran: Choices | null = null;
  let history: Choices[] = [];
  let kept: { path: string; chosen: Choices; lacks: Lacks; ran: Choices | null } | null = null;
  const allowed = (): Choices => ({
    ...chosen,
    covariates: chosen.covariates.filter((name) => name !== lacks.samples).sort(),
    leftOut: chosen.leftOut.filter((id) => id !== lacks.bulk).sort(),
  });
  const choose = (change: Partial<Choices>) => {
    history.push(chosen);
    chosen = { ...chosen, ...change };
  };

  const edits: Record<string, () => Promise<unknown>> = {
    async covariate() {
      const name = pick(["age", "batch"].filter((name) => name !== lacks.samples));
      const others = chosen.covariates.filter((other) => other !== name);
      choose({ covariates: chosen.covariates.includes(name) ? others : [...others, name] });
      await toggle(page, name);
    },
    async reference() {
      choose({ reference: chosen.reference === "case" ? "control" : "case" });
      await page.getByLabel("Reference group").selectOption(chosen.reference, { force: true });
    },
    async published() {
      choose({ published: !chosen.published });
      await toggle(page, "As published");
    },
  };
  const steps: typeof edits = {
    ...edits,
    async leaveOut() {
      const id = pick(["S001", "S002", "S003"]);
      if (id === lacks.bulk || chosen.leftOut.includes(id)) return;
      choose({ leftOut: [...chosen.leftOut, id] });
      await press(page, `Leave out ${id}`);
    },
    async bringBack() {
      if (allowed().leftOut.length === 0) return;
      choose({ leftOut: chosen.leftOut.filter((id) => id === lacks.bulk) });
      await page.locator("button", { hasText: "Bring back" }).dispatchEvent("click");
    },
    async merge() {
      choose({ merged: !chosen.merged });
      if (!chosen.merged) return press(page, "Undo all changes");
      for (const name of ["CD4", "CD8"]) await toggle(page, name);
      await press(page, "Merge");
    },
    async undo() {
      if (history.length === 0) return;
      chosen = history.pop() ?? chosen;
      await press(page, "Undo");
    },
    async swap() {
      const role = pick(["samples", "bulk", "proportions"] as const);
      lacks = { ...lacks, [role]: pick(["", { samples: "age", bulk: "S002", proportions: "NK" }[role]]) };
      await drop(page, without(study[role], role, lacks[role]));
      await idle(page);
      if (ran) expect((await onScreen(page)).cautions).toContain("have been cleared");
      if (role === "bulk") history = [];
      ran = null;
    },
    async run() {
      await press(page, "Run");
      await page.locator('#study button:text-is("Run"):enabled').waitFor();
      ran = allowed();
    },
    async editAndCancelRun() {
      // csSAM is slow enough to be caught. The two edits that add it are undone while it runs.
      await toggle(page, "csSAM");
      await page.locator('summary:text-is("csSAM options")').dispatchEvent("click");
      await page.getByLabel("Permutations").evaluate((input: HTMLInputElement) => {
        input.value = "100000";
        input.dispatchEvent(new Event("change"));
      });
      await press(page, "Run");
      await page
        .locator(".job")
        .getByText(/^csSAM/)
        .waitFor();
      for (const _ of [1, 2]) await press(page, "Undo");
      await pick(Object.values(edits))();
      await press(page, "Cancel");
      await page.locator('#study button:text-is("Run"):enabled').waitFor();
    },
    async save() {
      const path = join(scratchFolder(), "study.cellsift");
      copyFileSync(await save(page, "Save the project"), path);
      const { recipe } = JSON.parse(strFromU8(unzipSync(readFileSync(path))["project.json"]));
      expect({
        reference: recipe.design.reference ?? "control",
        covariates: recipe.design.covariates.map(({ column }) => column).sort(),
        leftOut: recipe.data.dropped_samples.sort(),
        merged: recipe.data.merged_cell_types.length > 0,
        published: recipe.as_published,
      }).toEqual(allowed());
      kept = { path, chosen: allowed(), lacks, ran };
    },
    async reopen() {
      if (!kept) return;
      ({ chosen, lacks, ran } = kept);
      history = [];
      await page.getByLabel("Project file").setInputFiles(kept.path);
    },
  };

  const done: string[] = [];
  for (let step = 0; step < STEPS; step++) {
    done.push(pick(Object.keys(steps)));
    await steps[done[step]]();
    await idle(page);
    const { choices, cautions, results } = await onScreen(page);
    const where = `seed ${SEED}, step ${step}: ${done.slice(-8).join(", ")}`;
    expect(choices, where).toEqual(allowed());
    expect(cautions.includes("adjusting for age"), where).toBe(chosen.covariates.includes(lacks.samples));
    expect(cautions.includes("leaving out S002"), where).toBe(chosen.leftOut.includes(lacks.bulk));
    expect(results === "none", where).toBe(ran === null);
    if (results === "current") expect(ran, where).toEqual(allowed());
  }
  expect(new Set(done).size).toBe(Object.keys(steps).length);
}, 400_000);
