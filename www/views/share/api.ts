import type { EquivalentCommand } from "../../generated/EquivalentCommand";
import type { Labelled } from "../../generated/Labelled";
import type { Recipe } from "../../generated/Recipe";
import type { Thresholds } from "../results/selection";

/** `share::Figure` in Rust. */
export type ReportFigure = { caption: string; svg: string };

/** The methods of `src/wasm/share.rs`. */
export type ShareApi = {
  runFile(name: string): Blob;
  runFileNames(): string[];
  excelFile(): Blob;
  profilesFile(): Blob;
  reportFile(thresholds: Thresholds, figures: ReportFigure[]): Blob;
  testedMix(): [proportions: Labelled, groups: [sample: string, group: string][]];
  equivalentCommand(): EquivalentCommand;
  projectFile(recipe: Recipe): Blob;
  openProject(project: File): [recipe: Recipe, inputs: File[]];
};
