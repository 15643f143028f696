import type { Chart } from "../../charts/chart";
import { chosenFit, explore, selectionOf } from "./api";
import { heatMap, loadTopGenes } from "./charts/heatMap";
import { EVERYTHING } from "./charts/placement";
import { loadCloud, loadHits, scatterChart, scatterKinds } from "./charts/scatter";
import { countsChart, histogramCharts, knownChart, methodCharts } from "./charts/summary";
import { knownText } from "./state";

/** The main figures for the comparison, method and thresholds that are on screen. */
export async function reportCharts(): Promise<Chart[]> {
  const fit = await chosenFit();
  const known = await explore.exploreKnown(selectionOf(fit), knownText.peek());
  const charts = [countsChart(await explore.exploreAnswer(selectionOf(fit)))];
  for (const kind of scatterKinds(fit).slice(0, 1)) {
    for (const [k, cellType] of fit.cell_types.entries()) {
      const [cloud, hits] = await Promise.all([loadCloud(fit, k, kind), loadHits(fit, k)]);
      charts.push(scatterChart({ cellType, kind, cloud, hits, known: known.found, zoom: EVERYTHING }));
    }
  }
  const top = await loadTopGenes(fit);
  if (top.length > 0) charts.push(heatMap(fit, top, known.found));
  return [...charts, ...knownChart(known), ...methodCharts(fit), ...histogramCharts(fit, known)];
}
