/** The latest run. Its rows stay in the worker. */
import { computed, signal } from "@preact/signals";
import { type Engine, Interrupted } from "../engine/client";
import type { RunSummary } from "../generated/RunSummary";
import { announce } from "./problem";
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

type Repeat = (engine: Engine) => Promise<unknown>;

/** The calls that gave the worker its results, and what was made of them, in order. */
let journal = new Map<string, Repeat>();

/** `repeat` would give a new worker the same results. */
export function setResults(summary: RunSummary, settings: string, repeat: Repeat) {
  journal = new Map([["results", repeat]]);
  results.value = { ...summary, settings };
}

/** Has a call repeated whenever these results are restored, in place of any earlier one of its `kind`. */
export function keepWithResults(kind: string, repeat: Repeat) {
  journal.set(kind, repeat);
}

export async function restoreResults(engine: Engine) {
  try {
    if (results.peek()) for (const repeat of journal.values()) await repeat(engine);
  } catch (error) {
    if (error instanceof Interrupted) return;
    results.value = null;
    announce("The earlier results could not be restored. Press Run to make them again.");
  }
}
