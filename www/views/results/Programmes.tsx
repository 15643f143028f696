import { useMemo } from "preact/hooks";
import { Figure } from "../../charts/Figure";
import { Failure } from "../../components/Failure";
import { useQuery } from "../../engine/useQuery";
import { count, number } from "../../format";
import type { ProgrammeView } from "../../generated/ProgrammeView";
import { openGene, selectedGenes, thresholds } from "../../state/selection";
import { explore, type Fit, selectionOf } from "./api";
import { scoresChart } from "./charts/programme";

export function Programmes({ fit }: { fit: Fit }) {
  const { value: programmes = [], error } = useQuery(
    () => explore.exploreProgrammes(selectionOf(fit)),
    [fit, thresholds.value],
  );
  return (
    <>
      <p class="prose">
        A programme is a group of genes that move together from sample to sample, and shift with the
        comparison. An unrecorded batch can look the same, so check that the genes make sense together.
      </p>
      <Failure error={error} />
      {programmes.map((programme) => (
        <Programme key={programme.name} programme={programme} />
      ))}
    </>
  );
}

function Programme({ programme }: { programme: ProgrammeView }) {
  const { name, title, sentence, genes, loadings, strongest, hits, p_value } = programme;
  const chart = useMemo(() => scoresChart(programme), [programme]);
  const label = `programme ${name}`;
  return (
    <section class="answer programme" aria-label={`Programme ${name}`}>
      <div class="stack-s">
        <h3>
          {name}: {title}
        </h3>
        <p>
          {sentence} Allowing for the mix of cells, its shift has p = {number(p_value)}.{" "}
          {count(hits, "change")} inside cells {hits === 1 ? "rests" : "rest"} on it.
        </p>
        <ul class="gene-list" aria-label={`The strongest genes of ${name}`}>
          {strongest.map((gene, at) => (
            <li key={genes[at]}>
              <button type="button" class="small quiet" onClick={() => openGene(genes[at] ?? 0)}>
                {gene} <span class="muted">{(loadings[at] ?? 0) > 0 ? "+" : "−"}</span>
              </button>
            </li>
          ))}
        </ul>
        <div class="row">
          <button
            type="button"
            aria-pressed={selectedGenes.value?.label === label}
            onClick={() =>
              (selectedGenes.value = selectedGenes.value?.label === label ? null : { label, genes })
            }
          >
            Select the genes of {name}
          </button>
          <span class="help">+ rises with the score; − falls.</span>
        </div>
      </div>
      <Figure chart={chart} />
    </section>
  );
}
