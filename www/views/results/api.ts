import { engine } from "../../engine/client";
import type { Answer } from "../../generated/Answer";
import type { FitOverview } from "../../generated/FitOverview";
import type { GeneDetail } from "../../generated/GeneDetail";
import type { GeneMeasure } from "../../generated/GeneMeasure";
import type { HeatCell } from "../../generated/HeatCell";
import type { KnownGenes } from "../../generated/KnownGenes";
import type { Method } from "../../generated/Method";
import type { ResultRow } from "../../generated/ResultRow";
import type { RowFilter } from "../../generated/RowFilter";
import type { RowOrder } from "../../generated/RowOrder";
import type { RowWindow } from "../../generated/RowWindow";
import { comparison, method, type Thresholds, thresholds } from "./selection";

export type Selection = { comparison: number; method: Method; thresholds: Thresholds };

/** The methods of `src/wasm/explore.rs`. Typed arrays have an entry for each gene of the file. */
type ExploreApi = {
  exploreAnswer(selection: Selection): Answer;
  exploreOverview(selection: Selection): FitOverview;
  exploreMeasure(selection: Selection, cellType: number, measure: GeneMeasure): Float32Array;
  exploreVerdicts(selection: Selection, cellType: number): Uint8Array;
  exploreNamedHits(selection: Selection, cellType: number, most: number): [number, string][];
  exploreTopGenes(selection: Selection, each: number): HeatCell[][];
  exploreRows(
    selection: Selection,
    order: RowOrder,
    filter: RowFilter,
    start: number,
    size: number,
  ): RowWindow;
  exploreRow(selection: Selection, gene: number, cellType: number): ResultRow;
  exploreGene(selection: Selection, gene: number): GeneDetail;
  exploreKnown(selection: Selection, text: string): KnownGenes;
};

export const explore = engine<ExploreApi>();

/** One method's results for one comparison. Views ask about this, so that they never mix two. */
export type Fit = FitOverview & { comparison: number; method: Method };

export const selectionOf = ({ comparison, method }: Pick<Fit, "comparison" | "method">): Selection => ({
  comparison,
  method,
  thresholds: thresholds.peek(),
});

export const showsFolds = ({ labels }: Fit) => labels.change === "log2 fold change";

export async function chosenFit(): Promise<Fit> {
  const chosen = { comparison: comparison.peek(), method: method.peek() };
  return { ...(await explore.exploreOverview(selectionOf(chosen))), ...chosen };
}

/** What most views are given. `known` is there once a list has been pasted. */
export type ViewProps = { fit: Fit; known: KnownGenes | undefined };
