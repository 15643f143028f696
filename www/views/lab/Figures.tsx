import type { Chart } from "../../charts/chart";
import { Figure } from "../../charts/Figure";

/** Charts, each above its description. `layout` is the class that arranges them. */
export function Figures({ charts, layout = "columns-wide" }: { charts: Chart[]; layout?: string }) {
  if (charts.length === 0) return null;
  return (
    <div class={layout}>
      {charts.map((chart) => (
        <div key={chart.title} class="stack-s">
          <Figure chart={chart} />
          <p class="help">{chart.description}</p>
        </div>
      ))}
    </div>
  );
}
