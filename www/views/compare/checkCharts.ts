import * as Plot from "@observablehq/plot";
import { CENTRED } from "../../charts/axes";
import { type Chart, labelMargin, shorten } from "../../charts/chart";
import { category, NEUTRAL } from "../../charts/palette";
import { integer, number, percent } from "../../format";
import type { MethodChecks } from "../../generated/MethodChecks";
import { methodName } from "../../state/recipe";
import { fdrText } from "./state";

/** A row for each cell type, against a count of hits. */
const frame = (cellTypes: string[], most: number): Plot.PlotOptions => ({
  height: 48 + 32 * cellTypes.length,
  marginLeft: labelMargin(cellTypes),
  marginRight: 44,
  marginTop: 4,
  marginBottom: 40,
  x: { label: "Hits", domain: [0, Math.max(most, 5)], ticks: 4, grid: true, ...CENTRED },
  y: { domain: cellTypes, label: null, tickFormat: shorten, tickSize: 0, padding: 0.3 },
});

export function shuffleChart({ shuffles, method, comparison, options }: MethodChecks): Chart {
  const rows = shuffles.map(([calls]) => calls);
  // Equal counts would hide one another anyway, and a thousand draws give few different ones.
  const chance = rows.flatMap(({ cell_type, shuffled }) =>
    [...new Set(shuffled)].map((calls) => ({ cell_type, calls })),
  );
  const most = Math.max(...rows.map(({ real, shuffled }) => Math.max(real, ...shuffled)));
  return {
    title: `${methodName(method)}: real hits and hits by chance`,
    description: `Hits at ${fdrText(options.fdr)} for ${comparison}, in the real data and in draws without changes. ${rows
      .map(({ cell_type, real, mean }) => `${cell_type}: ${integer(real)} against a mean of ${number(mean)}.`)
      .join(" ")}`,
    legend: [
      { label: "Real data", colour: category(0) },
      { label: "Each draw", colour: category(1) },
    ],
    plot: () => ({
      ...frame(
        rows.map(({ cell_type }) => cell_type),
        most,
      ),
      marks: [
        Plot.barX(rows, { y: "cell_type", x: "real", fill: category(0) }),
        Plot.dot(chance, {
          y: "cell_type",
          x: "calls",
          r: 4,
          fill: category(1),
          stroke: "var(--plot-background)",
          strokeWidth: 1,
        }),
      ],
    }),
  };
}

export function survivalChart({ survival, method, comparison, options }: MethodChecks): Chart {
  const rows = survival.map(([hits]) => hits);
  return {
    title: `${methodName(method)}: hits that survive error in the proportions`,
    description: `Hits at ${fdrText(options.fdr)} for ${comparison} that remain when each proportion is off by about ${percent(options.proportion_error)}. ${rows
      .map(({ cell_type, stable, hits }) => `${cell_type}: ${integer(stable)} of ${integer(hits)}.`)
      .join(" ")}`,
    legend: [
      { label: "Stable", colour: category(0) },
      { label: "Not stable", colour: NEUTRAL },
    ],
    plot: () => ({
      ...frame(
        rows.map(({ cell_type }) => cell_type),
        Math.max(...rows.map(({ hits }) => hits)),
      ),
      marks: [
        Plot.barX(rows, { y: "cell_type", x: "stable", fill: category(0) }),
        Plot.barX(rows, { y: "cell_type", x1: "stable", x2: "hits", fill: NEUTRAL }),
        Plot.text(rows, {
          y: "cell_type",
          x: "hits",
          text: ({ stable, hits }) => (hits > 0 ? percent(stable / hits) : ""),
          textAnchor: "start",
          dx: 6,
        }),
      ],
    }),
  };
}
