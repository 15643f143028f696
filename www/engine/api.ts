import type { Catalogue } from "../generated/Catalogue";
import type { CellColumns } from "../generated/CellColumns";
import type { EstimatorAgreement } from "../generated/EstimatorAgreement";
import type { FileChoices } from "../generated/FileChoices";
import type { FilePreview } from "../generated/FilePreview";
import type { Labelled } from "../generated/Labelled";
import type { Method } from "../generated/Method";
import type { Recipe } from "../generated/Recipe";
import type { Remedy } from "../generated/Remedy";
import type { Review } from "../generated/Review";
import type { RunSummary } from "../generated/RunSummary";
import type { SampleOverview } from "../generated/SampleOverview";
import type { Scenario } from "../generated/Scenario";
import type { Score } from "../generated/Score";

/** The methods of `src/wasm/session.rs`. */
export type SessionApi = {
  catalogue(): Catalogue;
  addFile(file: File, choices: Partial<FileChoices>): void;
  removeFile(name: string): void;
  clear(): void;
  previews(): FilePreview[];
  simulate(changes: Partial<Scenario>): File[];
  review(recipe: Recipe): Review;
  sampleOverview(recipe: Recipe): SampleOverview;
  cellColumns(): CellColumns;
  estimatorAgreement(recipe: Recipe): EstimatorAgreement;
  remedyLabels(remedies: Remedy[]): string[];
  withRemedy(recipe: Recipe, remedy: Remedy): Recipe;
  withPreset(recipe: Recipe, asPublished: boolean): Recipe;
  run(recipe: Recipe): void;
  runSummary(): RunSummary | null;
  score(truth: File): [Method, Score][];
  resultsFile(): Blob;
  tableFile(table: Labelled, corner: string): Blob;
};
