import type { BenchmarkPlan } from "../../generated/BenchmarkPlan";
import type { CellChoices } from "../../generated/CellChoices";
import type { Experiment } from "../../generated/Experiment";
import type { ExperimentReport } from "../../generated/ExperimentReport";
import type { LabCatalogue } from "../../generated/LabCatalogue";
import type { MixLesson } from "../../generated/MixLesson";
import type { PenaltyLesson } from "../../generated/PenaltyLesson";
import type { Pilot } from "../../generated/Pilot";
import type { Population } from "../../generated/Population";
import type { PowerLesson } from "../../generated/PowerLesson";
import type { PowerQuestion } from "../../generated/PowerQuestion";
import type { Recipe } from "../../generated/Recipe";
import type { Scenario } from "../../generated/Scenario";
import type { UnmixLesson } from "../../generated/UnmixLesson";

/** The methods of `src/wasm/lab.rs`. */
export type LabApi = {
  labCatalogue(): LabCatalogue;
  fitStudy(recipe: Recipe): [Pilot, BenchmarkPlan];
  simulateFrom(scenario: Scenario, population: Population | null, cells: CellChoices | null): File[];
  presetPlan(id: string, full: boolean): BenchmarkPlan;
  powerPlan(question: PowerQuestion): BenchmarkPlan;
  benchmarkTask(plan: BenchmarkPlan, cells: CellChoices | null, position: number): string;
  endBenchmark(): void;
  experimentReport(experiment: Experiment, outcomes: string[]): ExperimentReport;
  benchmarkFile(plan: BenchmarkPlan, outcomes: string[]): Blob;
  mixLesson(controlShare: number, caseShare: number, people: number, seed: number): MixLesson;
  unmixLesson(fold: number, spread: number, people: number, seed: number): UnmixLesson;
  penaltyLesson(zeta: number, lambda: number, seed: number): PenaltyLesson;
  powerLesson(share: number, depth: number, people: number, seed: number): PowerLesson;
};
