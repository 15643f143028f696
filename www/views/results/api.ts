import { engine } from "../../engine/client";
import type { FitOverview } from "../../generated/FitOverview";
import type { KnownGenes } from "../../generated/KnownGenes";
import type { Method } from "../../generated/Method";
import type { Selection } from "../../generated/Selection";
import { comparison, method, thresholds } from "../../state/selection";

export const explore = engine();

/** One method's results for one comparison. Views ask about this, so that they never mix two. */
export type Fit = FitOverview & { comparison: number; method: Method };

export const selectionOf = ({ comparison, method }: Pick<Fit, "comparison" | "method">): Selection => ({
  comparison,
  method,
  thresholds: thresholds.peek(),
});

export const showsFolds = ({ labels }: Fit) => labels.is_fold;

export async function chosenFit(): Promise<Fit> {
  const chosen = { comparison: comparison.peek(), method: method.peek() };
  return { ...(await explore.exploreOverview(selectionOf(chosen))), ...chosen };
}

/** What most views are given. `known` is there once a list has been pasted. */
export type ViewProps = { fit: Fit; known: KnownGenes | undefined };
