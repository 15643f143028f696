/** Benchmarks in progress. Their outcomes are kept here, so they outlast a change of view and a lost worker. */
import { type Signal, signal } from "@preact/signals";
import { cancel, engine, job } from "../../engine/client";
import type { BenchmarkPlan } from "../../generated/BenchmarkPlan";
import type { CellChoices } from "../../generated/CellChoices";
import type { Experiment } from "../../generated/Experiment";
import type { ExperimentReport } from "../../generated/ExperimentReport";
import { filesOf } from "../../state/files";
import { attempt } from "../../state/problem";

export type Trial = {
  title: string;
  experiment: Experiment;
  cells: CellChoices | null;
  key: string;
  /** In the order of the plan's tasks. Only the worker reads them. */
  outcomes: string[];
  /** How many of them have been downloaded. */
  saved: number;
  report: Signal<ExperimentReport | null>;
  problem: Signal<string | null>;
};

const lab = engine();
const trials = new Map<string, Trial>();

addEventListener("beforeunload", (event) => {
  if ([...trials.values()].some(({ outcomes, saved }) => outcomes.length > saved)) event.preventDefault();
});

/** The one that is being worked on; a new object at each start. */
export const active = signal<{ trial: Trial } | null>(null);
/** The one whose controls are on the screen. */
export const inView = signal<Trial | null>(null);

/** What the outcomes depend on. Not the replicates, which come last in a plan's order: more can be added. */
function keyOf(plan: BenchmarkPlan, cells: CellChoices | null): string {
  const read = cells ? [...filesOf("cells"), ...filesOf("cell_labels")] : [];
  const versions = read.map(({ file }) => [file.name, file.size, file.lastModified]);
  return JSON.stringify([{ ...plan, replicates: null }, cells, versions]);
}

/** The same trial for the same plan, so that going back to earlier settings finds their results. */
export function trialFor(title: string, experiment: Experiment, cells: CellChoices | null): Trial {
  const key = keyOf(experiment.plan, cells);
  const fresh = { cells, key, outcomes: [], saved: 0, report: signal(null), problem: signal(null) };
  const trial = Object.assign(trials.get(key) ?? fresh, { title, experiment });
  trials.set(key, trial);
  return trial;
}

export const tasksOf = ({ settings, contenders, replicates }: BenchmarkPlan) =>
  settings.length * contenders.length * replicates;

export async function refresh(trial: Trial) {
  trial.report.value = await lab.experimentReport(trial.experiment, trial.outcomes);
}

let work: Promise<unknown> = Promise.resolve();
let inTask = false;

export function stop() {
  active.value = null;
  // A labelled job is somebody else's, with the task waiting behind it.
  if (inTask && !job.peek()) cancel();
}

/** Starts or resumes a trial, and pauses any other. */
export function start(trial: Trial) {
  stop();
  const turn = { trial };
  active.value = turn;
  work = work.then(async () => {
    await attempt(() => runTasks(trial, () => active.peek() === turn), trial.problem);
    await attempt(() => Promise.all([lab.endBenchmark(), refresh(trial)]));
    if (active.peek() === turn) active.value = null;
  });
}

async function runTasks(trial: Trial, wanted: () => boolean) {
  const { outcomes, cells } = trial;
  let reportDue = 0;
  while (wanted() && outcomes.length < tasksOf(trial.experiment.plan)) {
    if (keyOf(trial.experiment.plan, cells) !== trial.key) return;
    inTask = true;
    const task = lab.benchmarkTask(trial.experiment.plan, cells, outcomes.length).finally(() => {
      inTask = false;
    });
    outcomes.push(await task);
    if (performance.now() < reportDue) continue;
    await refresh(trial);
    // Summarising and drawing take time from the methods, and more as the outcomes grow.
    reportDue = performance.now() + 1500 + 2 * outcomes.length;
  }
}
