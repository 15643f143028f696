import * as Plot from "@observablehq/plot";
import { type Chart, labelMargin, shorten } from "../../../charts/chart";
import { number } from "../../../format";
import type { HeatCell } from "../../../generated/HeatCell";
import type { KnownGene } from "../../../generated/KnownGene";
import { explore, type Fit, selectionOf, showsFolds } from "../api";
import { KNOWN_SIGN, VERDICTS } from "../words";

const TOP_GENES = 36;

export const loadTopGenes = (fit: Fit) =>
  explore.exploreTopGenes(selectionOf(fit), Math.ceil(TOP_GENES / fit.cell_types.length));

/** Its y scale holds the genes' positions in the file. */
export function heatMap(fit: Fit, rows: HeatCell[][], known: KnownGene[]): Chart {
  /** Evidence beyond this is as dark as can be. */
  const CERTAIN = 8;
  const isKnown = new Set(known.map(({ gene }) => gene));
  const cells = rows.flat().map(({ row, evidence }) => {
    const way = row.effect > 0 ? "up" : row.effect < 0 ? "down" : "changed";
    return {
      ...row,
      way,
      depth: Math.min(1, (evidence || 0) / CERTAIN),
    } as const;
  });
  const labels = new Map(
    cells.map(({ gene, label }) => [gene, (isKnown.has(gene) ? `${KNOWN_SIGN} ` : "") + label]),
  );
  const hits = cells.filter(({ verdict }) => verdict !== "none");
  const byFold = showsFolds(fit);
  const place = { x: "cell_type", y: "gene" };
  const label = fit.labels.evidence ?? "Evidence";
  // As opaque as the deepest cell.
  const deepest = (way: keyof typeof VERDICTS) => `${VERDICTS[way].colour}b3`;
  const left = labelMargin([...labels.values()]);
  return {
    title: hits.length > 0 ? "Top hits of each cell type" : "No hits: the genes that come closest",
    description: `Deeper colour is stronger evidence. Hits are outlined, and show their ${byFold ? "log2 fold change" : "effect"}, or else an arrow.`,
    ramp: cells.some(({ way, depth }) => way !== "changed" && depth > 0)
      ? {
          label,
          low: `down, ${CERTAIN}`,
          high: `up, ${CERTAIN}`,
          colours: [deepest("down"), "#f7f7f7", deepest("up")],
        }
      : { label, low: "0", high: `${CERTAIN}`, colours: ["#f7f7f7", deepest("changed")] },
    plot: (available) => {
      const width = Math.min(available, left + 110 * fit.cell_types.length);
      const room = (width - left) / fit.cell_types.length;
      const upright = labelMargin(fit.cell_types) - 12 > room;
      const marginTop = upright ? labelMargin(fit.cell_types) : 24;
      const size = ({ log2_fold_change, effect, verdict }: (typeof hits)[number]) => {
        const value = byFold ? log2_fold_change : effect;
        return Number.isNaN(value) || room < 40
          ? VERDICTS[verdict].sign
          : number(Number(value.toPrecision(2)));
      };
      return {
        width,
        height: marginTop + 4 + 19 * labels.size,
        marginLeft: left,
        marginTop,
        marginBottom: 4,
        marginRight: 2,
        x: {
          domain: fit.cell_types,
          axis: "top",
          label: null,
          tickSize: 0,
          padding: 0.04,
          tickFormat: shorten,
          tickRotate: upright ? -90 : 0,
        },
        y: {
          domain: [...labels.keys()],
          label: null,
          tickSize: 0,
          tickFormat: (gene) => shorten(labels.get(gene) ?? ""),
        },
        opacity: { domain: [0, 1] },
        marks: [
          Plot.cell(cells, {
            ...place,
            fill: ({ way }: (typeof cells)[number]) => VERDICTS[way].colour,
            fillOpacity: ({ depth }) => 0.02 + 0.68 * depth,
            title: ({ label, cell_type, fdr }) => `${label} in ${cell_type}: FDR ${number(fdr)}`,
          }),
          Plot.cell(hits, { ...place, stroke: "currentColor", strokeOpacity: 0.6, pointerEvents: "none" }),
          Plot.text(hits, { ...place, text: size, fontSize: 11, pointerEvents: "none" }),
        ],
      };
    },
  };
}
