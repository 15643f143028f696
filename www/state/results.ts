/** The latest run. Its rows stay in the worker. */
import { computed, signal } from "@preact/signals";
import type { SessionApi } from "../engine/api";
import { engine, memoryInUse } from "../engine/client";
import type { RunSummary } from "../generated/RunSummary";
import { attempt } from "./problem";
import { recipe } from "./recipe";

/** A new object for each run. `settings` is the recipe as the form had it, in JSON. */
export const results = signal<(RunSummary & { settings: string }) | null>(null);
export const running = signal(false);
export const runProblem = signal<string | null>(null);
/** The true changes of a simulated study. */
export const truth = signal<File | null>(null);

/** Whether the form has changed since the run. */
export const outOfDate = computed(
  () => results.value !== null && results.value.settings !== JSON.stringify(recipe.value),
);

export async function run() {
  const current = recipe.value;
  if (!current) return;
  running.value = true;
  await attempt(async () => {
    await engine<SessionApi>("Testing genes").run(current);
    const summary = await engine<SessionApi>().runSummary();
    results.value = summary && { ...summary, settings: JSON.stringify(current) };
    // For a browser's performance tools and the benchmark.
    for (const { step, seconds } of summary?.timings ?? [])
      performance.measure(`cellsift:${step}`, { start: 0, duration: seconds * 1000 });
    performance.mark("cellsift:memory", { detail: await memoryInUse() });
  }, runProblem);
  running.value = false;
}

/** Drops the results if the worker has. */
export async function refreshResults() {
  runProblem.value = null;
  if (!(await engine<SessionApi>().runSummary())) results.value = null;
}
