// Generated from src/page by `./dev types`.
import type { Answer } from "./Answer";
import type { BenchmarkPlan } from "./BenchmarkPlan";
import type { BundledSets } from "./BundledSets";
import type { Catalogue } from "./Catalogue";
import type { CellChoices } from "./CellChoices";
import type { CellColumns } from "./CellColumns";
import type { CheckedHit } from "./CheckedHit";
import type { ConsensusCall } from "./ConsensusCall";
import type { Edit } from "./Edit";
import type { Edited } from "./Edited";
import type { EquivalentCommand } from "./EquivalentCommand";
import type { EstimatorAgreement } from "./EstimatorAgreement";
import type { Experiment } from "./Experiment";
import type { ExperimentReport } from "./ExperimentReport";
import type { FileChoices } from "./FileChoices";
import type { FilePreview } from "./FilePreview";
import type { FitFacts } from "./FitFacts";
import type { FitOverview } from "./FitOverview";
import type { GeneDetail } from "./GeneDetail";
import type { GeneMeasure } from "./GeneMeasure";
import type { HeatCell } from "./HeatCell";
import type { KnownGenes } from "./KnownGenes";
import type { LabCatalogue } from "./LabCatalogue";
import type { Labelled } from "./Labelled";
import type { Manhattan } from "./Manhattan";
import type { Method } from "./Method";
import type { MethodAgreement } from "./MethodAgreement";
import type { MethodChecks } from "./MethodChecks";
import type { MixLesson } from "./MixLesson";
import type { PairMeasure } from "./PairMeasure";
import type { PairScatter } from "./PairScatter";
import type { PathwayDetail } from "./PathwayDetail";
import type { PathwayQuestion } from "./PathwayQuestion";
import type { PathwayRow } from "./PathwayRow";
import type { PathwaySummary } from "./PathwaySummary";
import type { PenaltyLesson } from "./PenaltyLesson";
import type { Pilot } from "./Pilot";
import type { Population } from "./Population";
import type { PowerLesson } from "./PowerLesson";
import type { PowerQuestion } from "./PowerQuestion";
import type { ProgrammeView } from "./ProgrammeView";
import type { Recipe } from "./Recipe";
import type { Remedy } from "./Remedy";
import type { ReportFigure } from "./ReportFigure";
import type { ResultRow } from "./ResultRow";
import type { Review } from "./Review";
import type { RobustnessOptions } from "./RobustnessOptions";
import type { RowFilter } from "./RowFilter";
import type { RowOrder } from "./RowOrder";
import type { RowWindow } from "./RowWindow";
import type { RunSummary } from "./RunSummary";
import type { SampleMap } from "./SampleMap";
import type { SampleOverview } from "./SampleOverview";
import type { Scenario } from "./Scenario";
import type { Scope } from "./Scope";
import type { Scores } from "./Scores";
import type { Selection } from "./Selection";
import type { Settled } from "./Settled";
import type { StudyAnswer } from "./StudyAnswer";
import type { Thresholds } from "./Thresholds";
import type { UnmixLesson } from "./UnmixLesson";

export type Calls = {
  catalogue(): Catalogue;
  /** Answers `Refusal::Needs`. */
  supply(file: File): null;
  addFile(file: File, choices: Partial<FileChoices>): null;
  /** Lets these files take their roles from any others, whose names it returns once they are removed. */
  preferFiles(names: Array<string>): Array<string>;
  removeFile(name: string): null;
  clear(): null;
  previews(): Array<FilePreview>;
  /** The files of a simulated study; `changes` are to the baseline scenario. */
  simulate(changes: Partial<Scenario>): Array<File>;
  /** Analyses a small simulated study and forgets it. A browser optimises only code that it has seen at work. */
  rehearse(): null;
  edited(recipe: Recipe, edit: Edit): Edited;
  /** What the loaded files allow of the recipe, and what that amounts to. */
  review(recipe: Recipe): [Settled, Review];
  sampleOverview(recipe: Recipe): SampleOverview;
  score(truth: File, comparison: number): Scores;
  cellColumns(): CellColumns;
  estimatorAgreement(recipe: Recipe): EstimatorAgreement;
  remedyLabels(remedies: Array<Remedy>): Array<string>;
  run(recipe: Recipe): RunSummary;
  runSummary(): RunSummary | null;
  tableFile(table: Labelled, corner: string): Blob;
  exploreAnswer(selection: Selection): Answer;
  exploreStudyAnswer(selection: Selection): StudyAnswer;
  /** Each gene's number among the answer's classes, from 1. */
  exploreClasses(selection: Selection): Uint8Array;
  exploreNamedCauses(selection: Selection, most: number): Array<[number, string]>;
  nameProgrammes(): null;
  exploreProgrammes(selection: Selection): Array<ProgrammeView>;
  exploreSampleMap(selection: Selection, genes: Array<number> | null, most: number): SampleMap;
  exploreOverview(selection: Selection): FitOverview;
  exploreMeasure(selection: Selection, cellType: number, measure: GeneMeasure): Float32Array;
  exploreVerdicts(selection: Selection, cellType: number): Uint8Array;
  exploreNamedHits(selection: Selection, cellType: number, most: number): Array<[number, string]>;
  exploreTopGenes(selection: Selection, each: number): Array<Array<HeatCell>>;
  exploreRows(selection: Selection, order: RowOrder, filter: RowFilter, start: number, size: number): RowWindow;
  exploreRow(selection: Selection, gene: number, cellType: number): ResultRow;
  exploreGene(selection: Selection, gene: number): GeneDetail;
  exploreKnown(selection: Selection, text: string): KnownGenes;
  fitFacts(comparison: number): Array<FitFacts>;
  methodAgreement(scope: Scope): MethodAgreement;
  pairScatter(scope: Scope, x: Method, y: Method, measure: PairMeasure): PairScatter;
  consensusCalls(scope: Scope, least: number, start: number, end: number): Array<ConsensusCall>;
  consensusFile(scope: Scope, least: number): Blob;
  manhattan(comparison: number, column: [Method, number] | null): Manhattan | null;
  bundledSets(): Array<BundledSets>;
  /** If it fails or is cancelled, the earlier pathways stay. */
  testPathways(gmt: File, question: PathwayQuestion): PathwaySummary;
  /** How many sets match `search`, and some of them. */
  pathwayRows(search: string, start: number, end: number): [number, Array<PathwayRow>];
  pathwayDetail(index: number): PathwayDetail;
  pathwaysFile(): Blob;
  checkMethod(comparison: number, method: Method, options: Partial<RobustnessOptions>): MethodChecks;
  checkedHits(start: number, end: number): Array<CheckedHit>;
  checksFile(): Blob;
  checkedHitsFile(): Blob;
  /** One of the files that `cellsift run` writes. */
  runFile(name: string): Blob;
  runFileNames(): Array<string>;
  excelFile(): Blob;
  profilesFile(): Blob;
  reportFile(thresholds: Thresholds, figures: Array<ReportFigure>): Blob;
  /** The proportions that the methods had, and each sample's group with the reference's samples first. */
  testedMix(): [Labelled, Array<[string, string]>];
  equivalentCommand(): EquivalentCommand;
  /** `view` is JSON. */
  projectFile(recipe: Recipe, view: string): Blob;
  /** Returns the project's recipe, its view as JSON, and its input files for the page to keep. */
  openProject(project: File): [Recipe, string, Array<File>];
  labCatalogue(): LabCatalogue;
  /** A simulation fitted to the loaded study, and the plan that tries every suitable method on it. */
  fitStudy(recipe: Recipe): [Pilot, BenchmarkPlan];
  /** Draws from the loaded `cells` or from `population` if either is given, and else from the tissue. */
  simulateFrom(scenario: Scenario, population: Population | null, cells: CellChoices | null): Array<File>;
  presetPlan(id: string, full: boolean): BenchmarkPlan;
  powerPlan(question: PowerQuestion): BenchmarkPlan;
  /** The outcome of the task at `position` in the plan's order. */
  benchmarkTask(plan: BenchmarkPlan, cells: CellChoices | null, position: number): string;
  /** Frees the latest simulation. Call it before the tasks of another benchmark. */
  endBenchmark(): null;
  experimentReport(experiment: Experiment, outcomes: Array<string>): ExperimentReport;
  benchmarkFile(plan: BenchmarkPlan, outcomes: Array<string>): Blob;
  mixLesson(controlShare: number, caseShare: number, people: number, seed: number): MixLesson;
  unmixLesson(fold: number, spread: number, people: number, seed: number): UnmixLesson;
  penaltyLesson(zeta: number, lambda: number, seed: number): PenaltyLesson;
  powerLesson(share: number, depth: number, people: number, seed: number): PowerLesson;
};
