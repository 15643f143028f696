import * as Plot from "@observablehq/plot";
import { CENTRED } from "../../charts/axes";
import type { Chart } from "../../charts/chart";
import { Figure } from "../../charts/Figure";
import { DOWN, NEUTRAL, UP } from "../../charts/palette";
import { Failure } from "../../components/Failure";
import { useQuery } from "../../engine/useQuery";
import { number, percent } from "../../format";
import type { Manhattan as Sites } from "../../generated/Manhattan";
import type { Method } from "../../generated/Method";
import type { PlottedSite } from "../../generated/PlottedSite";
import { thresholds } from "../../state/selection";
import { compare } from "./state";

/** The whole tissue's results if there is no method. */
type Results = { comparison: number; method: Method | null; cell_types: string[]; is_methylation: boolean };

const LABELS = 8;
/** Labels keep this share of the genome between them. */
const LABEL_GAP = 0.1;

/** For methylation: a plot along the genome for each cell type, or what it takes to have one. */
export function Manhattan({ fit }: { fit: Results }) {
  const { value: charts, error } = useQuery(() => manhattanCharts(fit), [fit, thresholds.value]);
  if (!fit.is_methylation) return null;
  return (
    <>
      <Failure error={error} />
      {charts?.map((chart) => (
        <Figure key={chart.title} chart={chart} />
      ))}
      {charts?.length === 0 && (
        <p class="help prose">
          For the sites' genes, a Manhattan plot and pathways, add the array's manifest from Illumina, or the
          Zhou lab's gene annotation of it, to the study's files.
        </p>
      )}
    </>
  );
}

export async function manhattanCharts({ comparison, method, cell_types, is_methylation }: Results) {
  const charts: Chart[] = [];
  for (const [cellType, name] of (method ? cell_types : ["the whole tissue"]).entries()) {
    const sites = is_methylation && (await compare.manhattan(comparison, method && [method, cellType]));
    if (sites && sites.sites.length > 0) charts.push(chartOf(sites, name, thresholds.peek().fdr));
  }
  return charts;
}

function chartOf({ chromosomes, bars, sites }: Sites, name: string, fdr: number): Chart {
  const hits = sites.filter((site) => site.fdr < fdr);
  const labelled: PlottedSite[] = [];
  for (const site of hits)
    if (labelled.length < LABELS && labelled.every(({ place }) => Math.abs(place - site.place) > LABEL_GAP))
      labelled.push(site);
  const top = 1.08 * Math.max(2, sites[0]?.height ?? 0);
  const at = { x: "place", y: "height" };
  return {
    title: `Sites along the genome, in ${name}`,
    description: `A Manhattan plot of each site's evidence against its position. The strongest is ${sites[0]?.name} (${sites[0]?.detail}).`,
    legend: [
      { label: "More methylated", colour: UP },
      { label: "Less methylated", colour: DOWN },
      { label: `FDR above ${percent(fdr)}, or too many to draw`, colour: NEUTRAL },
    ],
    plot: (width) => {
      const named = chromosomes.filter(([, start, end]) => (end - start) * width > 18);
      const middles = new Map(named.map(([label, start, end]) => [(start + end) / 2, label]));
      return {
        height: 260,
        marginLeft: 52,
        marginRight: 32,
        marginBottom: 42,
        x: {
          ...CENTRED,
          label: "Chromosome",
          domain: [0, 1],
          ticks: [...middles.keys()],
          tickFormat: (middle: number) => middles.get(middle) ?? "",
          tickSize: 0,
        },
        y: { ...CENTRED, label: "−log10 p", domain: [0, top], ticks: 5 },
        color: { type: "identity" },
        marks: [
          Plot.rectY(
            chromosomes.filter((_, index) => index % 2 === 1),
            { x1: ([, start]) => start, x2: ([, , end]) => end, y1: 0, y2: top, fillOpacity: 0.05 },
          ),
          Plot.ruleX(bars, {
            x: ([place]) => place,
            y1: 0,
            y2: ([, height]) => height,
            stroke: NEUTRAL,
            strokeWidth: width / 500,
          }),
          Plot.dot(sites.toReversed(), {
            ...at,
            r: 2.5,
            fill: (site: PlottedSite) => (site.fdr < fdr ? (site.effect < 0 ? DOWN : UP) : NEUTRAL),
            title: (site: PlottedSite) => `${site.name}\n${site.detail}\nFDR ${number(site.fdr)}`,
          }),
          Plot.text(labelled, { ...at, text: (site: PlottedSite) => site.name.split(";")[0], dy: -9 }),
        ],
      };
    },
  };
}
