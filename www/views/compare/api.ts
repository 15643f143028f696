import type { BundledSets } from "../../generated/BundledSets";
import type { CheckedHit } from "../../generated/CheckedHit";
import type { ConsensusCall } from "../../generated/ConsensusCall";
import type { FitFacts } from "../../generated/FitFacts";
import type { Method } from "../../generated/Method";
import type { MethodAgreement } from "../../generated/MethodAgreement";
import type { MethodChecks } from "../../generated/MethodChecks";
import type { PairMeasure } from "../../generated/PairMeasure";
import type { PairScatter } from "../../generated/PairScatter";
import type { PathwayRow } from "../../generated/PathwayRow";
import type { PathwaySummary } from "../../generated/PathwaySummary";
import type { PathwayTest } from "../../generated/PathwayTest";
import type { RobustnessOptions } from "../../generated/RobustnessOptions";
import type { RunningScore } from "../../generated/RunningScore";
import type { Thresholds } from "../results/selection";

/** `compare::Scope` in Rust. */
export type Scope = { comparison: number; cellType: number | null; thresholds: Thresholds; top: boolean };

/** `compare::PathwayQuestion` in Rust. */
export type PathwayQuestion = {
  scope: Scope;
  method: Method | null;
  least: number;
  test: PathwayTest;
  minSize: number;
  maxSize: number;
};

/** The methods of `src/wasm/compare.rs`. */
export type CompareApi = {
  fitFacts(comparison: number): FitFacts[];
  methodAgreement(scope: Scope): MethodAgreement;
  pairScatter(scope: Scope, x: Method, y: Method, measure: PairMeasure): PairScatter;
  consensusCalls(scope: Scope, least: number, start: number, end: number): ConsensusCall[];
  consensusFile(scope: Scope, least: number): Blob;
  bundledSets(): BundledSets[];
  testPathways(gmt: File, question: PathwayQuestion): PathwaySummary;
  pathwayRows(search: string, start: number, end: number): [total: number, rows: PathwayRow[]];
  pathwayCurve(cellType: string, index: number): RunningScore;
  pathwaysFile(): Blob;
  checkMethod(comparison: number, method: Method, options: Partial<RobustnessOptions>): MethodChecks;
  checkedHits(start: number, end: number): CheckedHit[];
  checksFile(): Blob;
  checkedHitsFile(): Blob;
};
