import { signal } from "@preact/signals";
import type { ViewProps } from "./api";
import { scatterKinds } from "./charts/scatter";
import { Scatter } from "./Scatter";
import { narrow } from "./state";

const chosen = signal("");

/** A plot of all genes for each cell type. */
export function Plots({ fit, known }: ViewProps) {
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
          <Scatter key={name} fit={fit} known={known} cellType={cellType} kind={kind} />
        ))}
      </div>
    </>
  );
}
