import * as Plot from "@observablehq/plot";
import { type Chart, labelMargin, shorten } from "../../charts/chart";
import { category, DOWN, NEUTRAL, UP } from "../../charts/palette";
import { integer, number, percent } from "../../format";
import type { PathwayRow } from "../../generated/PathwayRow";
import type { RunningScore } from "../../generated/RunningScore";
import { centred } from "./agreementCharts";
import type { TestedPathways } from "./state";

const cut = (text: string, length: number) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

export const scoreName = ({ question }: TestedPathways) =>
  question.test === "ranking" ? "Normalised score" : "Fold enrichment";

/** One cell type's sets are placed by their score; several cell types get a column each. */
export function dotPlot(tested: TestedPathways): Chart {
  const { plotted, fdr, cell_types, signed } = tested.summary;
  const { test } = tested.question;
  const cellTypes = cell_types.map(([name]) => name);
  const sets = [...new Set(plotted.map(({ set }) => set))];
  const kinds = {
    ranking: signed
      ? [
          { label: "The set rises", colour: UP },
          { label: "The set falls", colour: DOWN },
        ]
      : [{ label: "The set changes", colour: category(0) }],
    calls: [{ label: "Over-represented", colour: category(0) }],
    rises: [{ label: "Over-represented among rises", colour: UP }],
    falls: [{ label: "Over-represented among falls", colour: DOWN }],
  }[test];
  const strength = (row: PathwayRow) => -Math.log10(Math.max(row.fdr, 1e-10)) || 0;
  const dot = {
    y: "set",
    r: (row: PathwayRow) => 2.5 + 2.5 * Math.sqrt(strength(row)),
    fill: (row: PathwayRow) => (row.fdr < fdr ? kinds[Number(row.score < 0)]?.colour : NEUTRAL),
    title: (row: PathwayRow) =>
      `${row.set}\n${row.cell_type}: ${scoreName(tested).toLowerCase()} ${number(row.score)}, FDR ${number(row.fdr)}`,
  };
  return {
    title: `Leading gene sets${cellTypes.length === 1 ? ` in ${cellTypes[0]}` : ""} (larger dot, smaller FDR)`,
    description: `A dot plot of the sets with the smallest p-values. ${tested.subject}.`,
    legend: [...kinds, { label: `FDR above ${percent(fdr)}`, colour: NEUTRAL }],
    plot: (width) => {
      const letters = Math.min(Math.floor((0.5 * width) / 7), Math.max(...sets.map(({ length }) => length)));
      const marginLeft = 16 + 7 * letters;
      const grid = cellTypes.length > 1;
      const column = Math.min(90, (width - marginLeft) / cellTypes.length);
      const slanted = labelMargin(cellTypes) - 10 > column;
      const marginBottom = grid && slanted ? labelMargin(cellTypes) : 42;
      return {
        width: grid ? marginLeft + column * cellTypes.length : width,
        height: marginBottom + 8 + 24 * sets.length,
        marginLeft,
        marginRight: grid ? 0 : 16,
        marginTop: 8,
        marginBottom,
        x: grid
          ? { domain: cellTypes, label: null, tickFormat: shorten, tickRotate: slanted ? -90 : 0 }
          : { label: scoreName(tested), zero: true, nice: true, ticks: 4, inset: 10, ...centred },
        y: { domain: sets, label: null, grid: true, tickSize: 0, tickFormat: (set) => cut(set, letters) },
        r: { type: "identity" },
        marks: [
          grid ? null : Plot.ruleX([test === "ranking" ? 0 : 1], { strokeOpacity: 0.4 }),
          Plot.dot(plotted, { ...dot, x: grid ? "cell_type" : "score" }),
        ],
      };
    },
  };
}

export function runningScore({ ranked, es, members }: RunningScore, row: PathwayRow): Chart {
  const signed = members.some(({ score }) => score < 0);
  const walk = [
    [0, 0],
    ...members.flatMap(({ rank, before, after }) => [
      [rank - 1, before],
      [rank, after],
    ]),
    [ranked, 0],
  ];
  const colour = es < 0 ? DOWN : UP;
  const lowest = members.reduce((low, { before }) => Math.min(low, before), 0);
  const highest = members.reduce((high, { after }) => Math.max(high, after), 0);
  const rug = (highest - lowest) / 10;
  return {
    title: `${row.set}, in ${row.cell_type}`,
    description: `The enrichment score along the ranking of ${integer(ranked)} genes. It rises at each of the set's ${integer(members.length)} genes, and reaches ${number(es)}.`,
    legend: [
      { label: "Genes that make the score", colour },
      { label: "The set's other genes", colour: NEUTRAL },
    ],
    plot: () => ({
      height: 300,
      marginLeft: 52,
      marginBottom: 42,
      x: {
        label: `Rank by evidence${signed ? ", from rises to falls" : ""}`,
        domain: [0, ranked],
        ticks: 5,
        ...centred,
      },
      y: { label: "Enrichment score", ticks: 5, ...centred },
      marks: [
        Plot.ruleY([0], { strokeOpacity: 0.4 }),
        Plot.ruleY([es], { stroke: colour, strokeDasharray: "3 3" }),
        Plot.line(walk, { stroke: colour, strokeWidth: 2 }),
        Plot.ruleX(members, {
          x: "rank",
          y1: lowest - 1.4 * rug,
          y2: lowest - 0.4 * rug,
          stroke: ({ leading }) => (leading ? colour : NEUTRAL),
          title: "gene",
        }),
      ],
    }),
  };
}
