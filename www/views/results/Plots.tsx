import { signal } from "@preact/signals";
import { useQuery } from "../../engine/useQuery";
import { thresholds } from "../../state/selection";
import type { ViewProps } from "./api";
import { loadHits, scatterKinds } from "./charts/scatter";
import { Scatter } from "./Scatter";
import { narrow } from "./state";

const chosen = signal("");

/** A plot of all genes for each cell type. */
export function Plots({ fit, known }: ViewProps) {
  // Asked for together, as drawing one plot would hold up the question for the next.
  const called = useQuery(
    async () => ({
      fit,
      hits: await Promise.all(fit.cell_types.map((_, cellType) => loadHits(fit, cellType))),
    }),
    [fit, thresholds.value],
  );
  const kinds = scatterKinds(fit);
  const kind = kinds.find(({ name }) => name === chosen.value) ?? kinds[0];
  if (!kind) return null;
  return (
    <>
      <div class="row">
        {kinds.length > 1 && (
          <fieldset class="row" aria-label="Kind of plot">
            {kinds.map(({ name }) => (
              <label key={name} class="check">
                <input
                  type="radio"
                  name="scatter-kind"
                  checked={name === kind.name}
                  onChange={() => {
                    chosen.value = name;
                    narrow({ ranges: [] });
                  }}
                />
                {name}
              </label>
            ))}
          </fieldset>
        )}
        <p class="help plots-help">
          {kind.help} Click a gene to open it; drag a box to list its genes below, or to zoom.
        </p>
      </div>
      <div class="plot-grid">
        {fit.cell_types.map((name, cellType) => (
          <Scatter key={name} fit={fit} known={known} cellType={cellType} kind={kind} called={called} />
        ))}
      </div>
    </>
  );
}
