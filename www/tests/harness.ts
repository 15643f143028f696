/** What every browser test needs: a page of its own, reference studies, and the command line to compare with. */
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import axe from "axe-core";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { launchChromium, type Server, type StudyFiles, serveSite } from "./site";

export * from "./site";

export const ROOT = resolve(import.meta.dirname, "../..");
export const SITE = join(ROOT, "dist");

let browser: Browser | undefined;
afterAll(() => browser?.close());

type Visit = BrowserContextOptions & { isolated?: boolean; address?: string | null; expectErrors?: boolean };

/** Opens the site, or with a null `address` a blank page, for one test, which fails if the page logs an error. */
export async function visit({
  isolated,
  address = "?threads=2",
  expectErrors,
  ...options
}: Visit = {}): Promise<{ page: Page; server: Server }> {
  browser ??= await launchChromium();
  const server = await serveSite(SITE, isolated);
  const context = await browser.newContext({
    serviceWorkers: "block",
    viewport: { width: 1280, height: 800 },
    ...options,
  });
  const page = await context.newPage();
  const errors: string[] = [];
  page.setDefaultTimeout(Number(process.env.CELLSIFT_PATIENCE_MS ?? 60_000));
  page.on("pageerror", (error) => errors.push(String(error)));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  onTestFinished(async () => {
    await context.close();
    await server.stop();
    if (!expectErrors) expect(errors).toEqual([]);
  });
  if (address !== null) await page.goto(server.url + address);
  return { page, server };
}

export const studyIn = (folder: string, ending = ".tsv"): Required<StudyFiles> => ({
  bulk: join(folder, `bulk${ending}`),
  samples: join(folder, `samples${ending}`),
  proportions: join(folder, `proportions${ending}`),
});

export const simulatedStudy = (name: string) => studyIn(join(ROOT, "tests/reference", name), ".tsv.gz");

export const exampleStudy = (name: string) => ({
  bulk: join(ROOT, `www/data/${name}-counts.tsv.gz`),
  samples: join(ROOT, `www/data/${name}-samples.tsv`),
});

/** A published study from the folder that CELLSIFT_REAL_DATA names; says so when there is none. */
export function realStudy(name: string) {
  const folder = join(process.env.CELLSIFT_REAL_DATA ?? "", name);
  if (existsSync(folder)) return studyIn(folder);
  console.warn(`skipped: ${name} is not in the folder that CELLSIFT_REAL_DATA names`);
  return null;
}

/** A folder that lasts for one test. */
export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "cellsift-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** Runs the command line, as `cargo test` or `cargo build` left it. */
export function cellsift(...parameters: string[]): string {
  const program = join(process.env.CARGO_TARGET_DIR ?? join(ROOT, "target"), "debug/cellsift");
  return execFileSync(program, parameters, { encoding: "utf8", stdio: "pipe" });
}

export type Row = Record<string, string>;

export function readTsv(path: string): Row[] {
  const [header = [], ...rows] = readFileSync(path, "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => line.split("\t"));
  return rows.map((row) => Object.fromEntries(header.map((name, column) => [name, row[column] ?? ""])));
}

/** The rows of results.tsv from `cellsift run` on a study's `group` column. */
export function commandLineResults({ bulk, samples, proportions }: StudyFiles, ...flags: string[]): Row[] {
  const out = scratchFolder();
  const given = proportions ? ["--proportions", proportions] : [];
  cellsift("run", "--bulk", bulk, "--samples", samples, ...given, "--group", "group", ...flags, "--out", out);
  return readTsv(join(out, "results.tsv"));
}

/** The rows of genes.tsv from `cellsift run` on two files. */
export function commandLineGenes({ bulk, samples }: StudyFiles, ...flags: string[]): Row[] {
  const out = scratchFolder();
  cellsift("run", "--bulk", bulk, "--samples", samples, ...flags, "--out", out);
  return readTsv(join(out, "genes.tsv"));
}

/** The same text in every cell, or numbers that agree: `exp` and `ln` round differently in a browser. */
export function expectSameRows(actual: Row[], expected: Row[], tolerance = 1e-6) {
  expect(actual.length).toBeGreaterThan(0);
  expect(actual.length).toBe(expected.length);
  const agree = (a = "", b = "") =>
    a === b || Math.abs(Number(a) - Number(b)) <= tolerance * Math.max(1, Math.abs(Number(b)));
  const differences = expected.flatMap((row, index) =>
    Object.keys(row)
      .filter((name) => !agree(actual[index]?.[name], row[name]))
      .map(
        (name) =>
          `${row.method} ${row.gene} ${row.cell_type} ${name}: ${actual[index]?.[name]} for ${row[name]}`,
      ),
  );
  expect(differences.slice(0, 5)).toEqual([]);
}

/** axe finds no fault anywhere on the page. */
export async function expectAccessible(page: Page) {
  await page.evaluate(axe.source);
  const faults =
    "axe.run({ preload: false }).then(({ violations }) => violations.map(({ id, nodes }) => [id, nodes[0].html]))";
  expect.soft(await page.evaluate(faults)).toEqual([]);
}
