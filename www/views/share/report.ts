import { svgText } from "../../charts/image";
import { proportionsByGroup } from "../../charts/proportions";
import { engine } from "../../engine/client";
import type { ReportFigure } from "../../generated/ReportFigure";
import { results } from "../../state/results";
import { thresholds } from "../../state/selection";
import { reportCharts as comparisonCharts } from "../compare/reportCharts";
import { reportCharts as resultCharts } from "../results/reportCharts";

/** The report, with figures of the comparison and method that are on the screen. */
export async function reportFile(): Promise<Blob> {
  const [run, limits] = [results.value, thresholds.value];
  const [proportions, groups] = await engine().testedMix();
  const mix = proportions.columns.length > 1 ? [proportionsByGroup(proportions, new Map(groups))] : [];
  const figures: ReportFigure[] = [];
  for (const chart of [...mix, ...(await resultCharts()), ...(await comparisonCharts())]) {
    // Each is drawn in a task of its own, so that the page stays responsive.
    await new Promise((next) => setTimeout(next));
    figures.push({ caption: `${chart.title}. ${chart.description}`, svg: svgText(chart, 520) });
  }
  if (run !== results.value || limits !== thresholds.value)
    throw new Error("the results changed while the figures were being drawn; ask for the report again");
  return engine("Writing the report").reportFile(limits, figures);
}
