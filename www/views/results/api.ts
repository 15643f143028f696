import { engine } from "../../engine/client";
import type { FitOverview } from "../../generated/FitOverview";
import type { KnownGenes } from "../../generated/KnownGenes";
import type { Method } from "../../generated/Method";
import type { Selection } from "../../generated/Selection";
import { methodName } from "../../state/recipe";
import { results } from "../../state/results";
import { comparison, method, thresholds } from "../../state/selection";

export const explore = engine();

/**
 * One method's results for one comparison, or with no method, the whole tissue's. Views ask about this, so that
 * they never mix two.
 */
export type Fit = FitOverview & { comparison: number; method: Method | null };

export const selectionOf = ({ comparison, method }: Pick<Fit, "comparison" | "method">): Selection => ({
  comparison,
  method,
  thresholds: thresholds.peek(),
});

export const showsFolds = ({ labels }: Fit) => labels.is_fold;

export const fitName = ({ method }: Fit) => (method ? methodName(method) : "The test of the whole tissue");

/** What a plot's title calls a cell type. */
export const cellTypeName = (fit: Fit, cellType: number) =>
  fit.method ? (fit.cell_types[cellType] ?? "") : "Whole tissue";

/** A study may be too small for any method, and a design may allow no test of the whole tissue. */
export type Fits = { tissue: Fit | null; inside: Fit | null };

export async function chosenFits(): Promise<Fits> {
  const at = comparison.peek();
  const load = async (method: Method | null): Promise<Fit> => {
    const chosen = { comparison: at, method };
    return { ...(await explore.exploreOverview(selectionOf(chosen))), ...chosen };
  };
  const inside = results.peek()?.recipe.methods.length ? await load(method.peek()) : null;
  // Offline, the gene sets may not be at hand; the programmes then go by their genes alone.
  if (inside?.programmes) await explore.nameProgrammes().catch(() => {});
  return { inside, tissue: (inside?.has_bulk ?? true) ? await load(null) : null };
}

/** What most views are given. `known` is there once a list has been pasted. */
export type ViewProps = { fit: Fit; known: KnownGenes | undefined };
