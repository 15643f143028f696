import * as Plot from "@observablehq/plot";
import { scoresByGroup } from "../../charts/axes";
import { type Chart, LETTER, labelMargin, lines, shorten } from "../../charts/chart";
import { category, DOWN, NEUTRAL, UP } from "../../charts/palette";
import { number, percent } from "../../format";
import type { PathwayDetail } from "../../generated/PathwayDetail";
import type { TestedPathways } from "./state";

const radiusOf = (fdr: number) => 2.5 + 2.5 * Math.sqrt(-Math.log10(Math.max(fdr, 1e-10)) || 0);
const SIZE_KEY = [0.01, 1e-6].map((fdr) => ({
  label: `FDR ${number(fdr)}`,
  colour: "currentColor",
  radius: radiusOf(fdr),
}));

/** A whole name, which may also break after an underscore. */
const wrapped = (name: string, letters: number) =>
  lines(name.replaceAll("_", "_ "), letters).map((line) => line.replaceAll("_ ", "_"));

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
    title: "Leading gene sets",
    description: `A dot plot of the surest sets, in the whole tissue${columns.length > 1 ? " and in each cell type" : ""}. ${subject}.`,
    legend: [...kinds, { label: `FDR above ${percent(fdr)}`, colour: NEUTRAL }, ...SIZE_KEY],
    plot: (width) => {
      const names = plotted.map(({ set }) => wrapped(set, (0.55 * width) / LETTER));
      const marginLeft = 16 + (LETTER + 1) * Math.max(0, ...names.flat().map(({ length }) => length));
      const rowHeight = Math.max(24, ...names.map(({ length }) => 4 + 12 * length));
      const column = Math.max(20, Math.min(90, (width - marginLeft) / columns.length));
      const slanted = labelMargin(columns) - 10 > column;
      const marginBottom = slanted ? labelMargin(columns) : 42;
      return {
        width: marginLeft + column * columns.length,
        height: marginBottom + 8 + rowHeight * plotted.length,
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
          tickFormat: (row: number) => names[row]?.join("\n"),
        },
        r: { type: "identity" },
        color: { type: "identity" },
        marks: [
          Plot.dot(dots, {
            x: "column",
            y: "row",
            r: (dot: Dot) => radiusOf(dot.fdr),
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
