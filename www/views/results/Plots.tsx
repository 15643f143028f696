import { signal } from "@preact/signals";
import { Failure } from "../../components/Failure";
import { useQuery } from "../../engine/useQuery";
import { thresholds } from "../../state/selection";
import type { ViewProps } from "./api";
import { showsCauses } from "./charts/causes";
import { byHits, loadHits, scatterKinds } from "./charts/scatter";
import { Scatter } from "./Scatter";

const chosen = signal("");

/** A plot of all genes for each cell type, or each kind of plot for the whole tissue. */
export function Plots({ fit, known }: ViewProps) {
  // Asked for together, as drawing one plot would hold up the question for the next.
  const { value: marks, error } = useQuery(
    () => Promise.all(fit.cell_types.map((_, cellType) => loadHits(fit, cellType))),
    [fit, thresholds.value],
  );
  const kinds = scatterKinds(fit);
  const kind = kinds.find(({ name }) => name === chosen.value) ?? kinds[0];
  if (!kind || !marks) return <Failure error={error} />;
  if (!fit.method)
    return (
      <div class="columns-wide">
        {/* Without causes, the first is beside the answer. */}
        {kinds.slice(showsCauses(fit) ? 0 : 1).map((kind) => (
          <Scatter key={kind.name} fit={fit} known={known} cellType={0} kind={kind} marks={marks[0]} />
        ))}
      </div>
    );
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
                  }}
                />
                {name}
              </label>
            ))}
          </fieldset>
        )}
        <p class="help plots-help">{kind.help}</p>
      </div>
      <div class="plot-grid">
        {byHits(marks).map((k) => (
          <Scatter key={k} fit={fit} known={known} cellType={k} kind={kind} marks={marks[k]} />
        ))}
      </div>
    </>
  );
}
