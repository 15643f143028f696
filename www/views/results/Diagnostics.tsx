import { useMemo } from "preact/hooks";
import { Figure } from "../../charts/Figure";
import { methodName } from "../../state/recipe";
import type { ViewProps } from "./api";
import { histogramCharts, methodCharts } from "./charts/summary";

export function Diagnostics({ fit, known }: ViewProps) {
  const histograms = useMemo(() => histogramCharts(fit, known), [fit, known]);
  const own = useMemo(() => methodCharts(fit), [fit]);
  return (
    <>
      <p>{fit.question}</p>
      {own.map((chart) => (
        <div key={chart.title} class="method-figure stack-s">
          <Figure chart={chart} />
          <p class="help">{chart.description}</p>
        </div>
      ))}
      <p class="help prose">
        {histograms.length > 0
          ? "A healthy histogram is flat, at or under the dashed line, with a peak on the left if genes changed. Bars that rise to the right mean that the test is overcautious here. A hump or a steady fall suggests a missing covariate or an outlying sample."
          : `${methodName(fit.method)} gave no p-values, so there are no histograms of them.`}
      </p>
      <div class="plot-grid">
        {histograms.map((chart) => (
          <Figure key={chart.title} chart={chart} />
        ))}
      </div>
    </>
  );
}
