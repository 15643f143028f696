import * as Plot from "@observablehq/plot";
import { scoresByGroup } from "../../charts/axes";
import { type Chart, LETTER, labelMargin, shorten } from "../../charts/chart";
import { category, DOWN, NEUTRAL, UP } from "../../charts/palette";
import { number, percent } from "../../format";
import type { PathwayDetail } from "../../generated/PathwayDetail";
import type { TestedPathways } from "./state";

const cut = (text: string, length: number) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

/** A row for each leading set, and a column for the tissue and each cell type. */
export function dotPlot({ summary: { plotted, fdr, columns }, subject }: TestedPathways): Chart {
  const dots = plotted.flatMap(({ set, shifts }, row) =>
    shifts.map(([effect, own], at) => ({ set, row, column: at, effect, fdr: own })),
  );
  type Dot = (typeof dots)[number];
  const signed = dots.some(({ effect }) => Number.isFinite(effect));
  const colour = (dot: Dot) =>
    dot.fdr < fdr ? (signed ? (dot.effect < 0 ? DOWN : UP) : category(0)) : NEUTRAL;
  const kinds = signed
    ? [
        { label: "The set rises", colour: UP },
        { label: "The set falls", colour: DOWN },
      ]
    : [{ label: "The set differs", colour: category(0) }];
  return {
    title: "Leading gene sets (larger dot, smaller FDR)",
    description: `A dot plot of the surest sets, in the whole tissue${columns.length > 1 ? " and in each cell type" : ""}. ${subject}.`,
    legend: [...kinds, { label: `FDR above ${percent(fdr)}`, colour: NEUTRAL }],
    plot: (width) => {
      const longest = Math.max(...plotted.map(({ set }) => set.length));
      const letters = Math.min(Math.floor((0.5 * width) / LETTER), longest);
      const marginLeft = 16 + (LETTER + 1) * letters;
      const column = Math.min(90, (width - marginLeft) / columns.length);
      const slanted = labelMargin(columns) - 10 > column;
      const marginBottom = slanted ? labelMargin(columns) : 42;
      return {
        width: marginLeft + column * columns.length,
        height: marginBottom + 8 + 24 * plotted.length,
        marginLeft,
        marginRight: 0,
        marginTop: 8,
        marginBottom,
        x: {
          type: "point",
          domain: [...columns.keys()],
          label: null,
          tickFormat: (at: number) => shorten(columns[at] ?? ""),
          tickRotate: slanted ? -90 : 0,
        },
        y: {
          type: "point",
          domain: [...plotted.keys()],
          label: null,
          grid: true,
          tickSize: 0,
          tickFormat: (row: number) => cut(plotted[row]?.set ?? "", letters),
        },
        r: { type: "identity" },
        color: { type: "identity" },
        marks: [
          Plot.dot(dots, {
            x: "column",
            y: "row",
            r: (dot: Dot) => 2.5 + 2.5 * Math.sqrt(-Math.log10(Math.max(dot.fdr, 1e-10)) || 0),
            fill: colour,
            title: (dot: Dot) => `${dot.set}\n${columns[dot.column]}: FDR ${number(dot.fdr)}`,
          }),
        ],
      };
    },
  };
}

export const setScores = ({ set, column, groups }: PathwayDetail): Chart => ({
  title: `${set}, in ${column}`,
  description: "Each sample's score on the set's genes, in standard deviations, with each group's mean.",
  plot: scoresByGroup(groups),
});
