import { useMemo } from "preact/hooks";
import type { Drawn } from "../../charts/chart";
import { Figure } from "../../charts/Figure";
import { Failure } from "../../components/Failure";
import { useQuery } from "../../engine/useQuery";
import { openGene, selectedGenes, thresholds } from "../../state/selection";
import type { Fit, ViewProps } from "./api";
import { heatMap, loadTopGenes } from "./charts/heatMap";
import { loadSampleMap, sampleMap } from "./charts/sampleMap";

function openOnClick(svg: Drawn) {
  const rows = svg.scale("y");
  svg.addEventListener("click", ({ clientY }) => {
    const y = clientY - svg.getBoundingClientRect().top;
    const gene = [...(rows?.domain ?? [])].findLast((gene) => rows?.apply(gene) <= y);
    if (gene !== undefined) openGene(gene);
  });
  return undefined;
}

export function HeatMap({ fit, known }: ViewProps) {
  const { value: top, error } = useQuery(
    async () => ({ fit, rows: await loadTopGenes(fit) }),
    [fit, thresholds.value],
  );
  const chart = useMemo(() => top && heatMap(top.fit, top.rows, known?.found ?? []), [top, known]);
  if (!chart) return <Failure error={error} />;
  if (top?.rows.length === 0) return <p class="muted">No gene has a false discovery rate to rank it by.</p>;
  return (
    <div class="heat-map stack-s">
      <p class="help">{chart.description} Click a row to open its gene.</p>
      <Figure chart={chart} onDraw={openOnClick} />
    </div>
  );
}

/** The selected genes, or else the surest changes, sample by sample. */
export function SampleHeatMap({ fit }: { fit: Fit }) {
  const selected = selectedGenes.value;
  const { value: chart, error } = useQuery(async () => {
    const map = await loadSampleMap(fit, selected);
    return map.genes.length > 0 && sampleMap(map, selected);
  }, [fit, thresholds.value, selected]);
  if (chart === false) return <p class="muted">Select some tested genes to see them sample by sample.</p>;
  if (!chart) return <Failure error={error} />;
  return (
    <div class="heat-map wide stack-s">
      <p class="help">{chart.description} Click a row to open its gene.</p>
      <Figure chart={chart} onDraw={openOnClick} />
    </div>
  );
}
