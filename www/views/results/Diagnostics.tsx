import { useMemo } from "preact/hooks";
import { Figure } from "../../charts/Figure";
import { type Fits, fitName, type ViewProps } from "./api";
import { histogramCharts, methodCharts } from "./charts/summary";

export function Diagnostics({ fits, known }: { fits: Fits } & Pick<ViewProps, "known">) {
  const { tissue, inside } = fits;
  const [ofTissue, ofTypes] = useMemo(
    () => [
      tissue ? histogramCharts(tissue, inside ? undefined : known) : [],
      inside ? histogramCharts(inside, known) : [],
    ],
    [fits, known],
  );
  const own = useMemo(() => (inside ? methodCharts(inside) : []), [inside]);
  return (
    <>
      <p>{(inside ?? tissue)?.question}</p>
      {own.map((chart) => (
        <div key={chart.title} class="method-figure stack-s">
          <Figure chart={chart} />
          <p class="help">{chart.description}</p>
        </div>
      ))}
      <p class="help prose">
        A healthy histogram is flat, at or under the dashed line, with a peak on the left if genes changed.
        Bars that rise to the right mean that the test is overcautious here, and so does a hump in Sift's. Any
        other hump, or a steady fall, suggests a missing covariate or an outlying sample.
        {inside &&
          ofTypes.length === 0 &&
          ` ${fitName(inside)} gave no p-values, so there are no histograms of them.`}
      </p>
      <div class="plot-grid">
        {[...ofTissue, ...ofTypes].map((chart) => (
          <Figure key={chart.title} chart={chart} />
        ))}
      </div>
    </>
  );
}
