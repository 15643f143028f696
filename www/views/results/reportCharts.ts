import type { Chart } from "../../charts/chart";
import type { KnownGene } from "../../generated/KnownGene";
import { methodName } from "../../state/recipe";
import { results } from "../../state/results";
import { selectedGenes } from "../../state/selection";
import { manhattanCharts } from "../compare/Manhattan";
import { chosenFits, explore, type Fit, selectionOf } from "./api";
import { leadingKind, loadAnswer, showsCauses } from "./charts/causes";
import { heatMap, loadTopGenes } from "./charts/heatMap";
import { EVERYTHING } from "./charts/placement";
import { scoresChart } from "./charts/programme";
import { loadSampleMap, sampleMap } from "./charts/sampleMap";
import {
  byHits,
  loadCloud,
  loadHits,
  type Marks,
  type ScatterKind,
  scatterChart,
  scatterKinds,
} from "./charts/scatter";
import { countsChart, histogramCharts, knownChart, methodCharts } from "./charts/summary";
import { knownText } from "./state";

async function scatter(
  marks: Marks | undefined,
  cellType: number,
  kind: ScatterKind | undefined,
  known: KnownGene[],
) {
  if (!marks || !kind) return [];
  const cloud = await loadCloud(marks.fit, cellType, kind);
  return [scatterChart({ cellType, kind, cloud, marks, known, selected: null, zoom: EVERYTHING })];
}

async function tissueCharts(fit: Fit): Promise<Chart[]> {
  const { found } = await explore.exploreKnown(selectionOf(fit), knownText.peek());
  const charts = await scatter((await loadAnswer(fit)).marks, 0, leadingKind(fit), found);
  if (showsCauses(fit))
    charts.push(...(await scatter(await loadHits(fit, 0), 0, scatterKinds(fit)[0], found)));
  const map = await loadSampleMap(fit, selectedGenes.peek());
  if (map.genes.length > 0) charts.push(sampleMap(map, selectedGenes.peek()));
  return [...charts, ...(await explore.exploreProgrammes(selectionOf(fit))).map(scoresChart)];
}

async function cellTypeCharts(fit: Fit): Promise<Chart[]> {
  const known = await explore.exploreKnown(selectionOf(fit), knownText.peek());
  const charts = [countsChart(await explore.exploreAnswer(selectionOf(fit)))];
  const marks = await Promise.all(fit.cell_types.map((_, k) => loadHits(fit, k)));
  for (const k of byHits(marks).filter((k) => marks[k]?.numbers.some(Boolean)))
    charts.push(...(await scatter(marks[k], k, scatterKinds(fit)[0], known.found)));
  const top = await loadTopGenes(fit);
  if (top.length > 0) charts.push(heatMap(fit, top, known.found));
  return [...charts, ...knownChart(known), ...methodCharts(fit), ...histogramCharts(fit, known)];
}

/** The main figures for the comparison, method and thresholds that are on screen. */
export async function reportCharts(): Promise<Chart[]> {
  const { tissue, inside } = await chosenFits();
  const charts = [];
  for (const fit of [tissue, inside]) {
    if (!fit) continue;
    // The page names these once, above its figures; in the report each figure stands alone.
    const source = [fit.method && methodName(fit.method), results.peek()?.comparisons[fit.comparison]];
    const own = await (fit.method ? cellTypeCharts(fit) : tissueCharts(fit));
    for (const chart of [...own, ...(await manhattanCharts(fit))])
      charts.push({
        ...chart,
        description: `${chart.description} From ${source.filter(Boolean).join(", ")}.`,
      });
  }
  return charts;
}
