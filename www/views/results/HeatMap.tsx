import { useMemo } from "preact/hooks";
import type { Drawn } from "../../charts/chart";
import { Figure } from "../../charts/Figure";
import { Failure } from "../../components/Failure";
import { useQuery } from "../../engine/useQuery";
import { openGene, thresholds } from "../../state/selection";
import type { ViewProps } from "./api";
import { heatMap, loadTopGenes } from "./charts/heatMap";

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
