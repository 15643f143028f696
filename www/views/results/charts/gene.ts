/** Figures about one gene. */
import * as Plot from "@observablehq/plot";
import type { Chart } from "../../../charts/chart";
import { colourScale, swatches } from "../../../charts/palette";
import { number } from "../../../format";
import type { GeneInGroup } from "../../../generated/GeneInGroup";
import type { GeneProfile } from "../../../generated/GeneProfile";
import type { ResultRow } from "../../../generated/ResultRow";
import { methodName } from "../../../state/recipe";
import type { Fit } from "../api";
import { VERDICTS } from "../words";
import { CENTRED, namedRows } from "./axes";

const valueName = ({ labels }: Fit) => (labels.level === "Mean methylation" ? "Methylation" : "Expression");

export function estimatesChart(fit: Fit, label: string, rows: ResultRow[]): Chart {
  const shown = rows.filter(({ effect }) => Number.isFinite(effect));
  const colour = ({ verdict }: ResultRow) => VERDICTS[verdict].colour;
  return {
    title: `${label}: effect in each cell type`,
    description: `${methodName(fit.method)}'s estimates with their 95% intervals.`,
    legend: Object.entries(VERDICTS)
      .filter(([verdict]) => shown.some((row) => row.verdict === verdict))
      .map(([, { word, colour }]) => ({ label: word, colour })),
    plot: () => ({
      ...namedRows(fit.cell_types, 26),
      x: {
        ...CENTRED,
        label: `${fit.sides ? `${fit.sides[1]} minus ${fit.sides[0]}` : "Change per unit"}, with 95% interval`,
        grid: true,
        tickSpacing: 70,
        tickFormat: number,
        inset: 8,
      },
      marks: [
        Plot.ruleX([0]),
        Plot.ruleY(
          shown.filter(({ lower, upper }) => Number.isFinite(upper - lower)),
          { y: "cell_type", x1: "lower", x2: "upper", stroke: colour, strokeWidth: 2 },
        ),
        Plot.dot(shown, { y: "cell_type", x: "effect", fill: colour, r: 4.5 }),
      ],
    }),
  };
}

export function mixtureCharts(fit: Fit, label: string, groups: GeneInGroup[]): Chart[] {
  const legend = swatches(groups.map(({ name }) => name));
  return fit.cell_types.map((cellType, k) => {
    const sides = groups.map(({ name: group, samples, values, shares, lines }) => {
      const own = shares.values.slice(k * shares.cols, (k + 1) * shares.cols);
      const [intercept = 0, slope = 0] = lines[k] ?? [];
      return {
        points: samples.map((sample, at) => ({ group, sample, x: own[at], y: values[at] })),
        ends: [Math.min(...own), Math.max(...own)].map((x) => ({ group, x, y: intercept + slope * x })),
      };
    });
    return {
      title: `${label} against ${cellType}`,
      description: `Each sample's value against its share of ${cellType}, with a least-squares line for each group.`,
      legend,
      plot: () => ({
        height: 220,
        marginLeft: 62,
        marginBottom: 40,
        marginTop: 8,
        x: { ...CENTRED, label: `Share of ${cellType}`, tickFormat: "~%", ticks: 4, inset: 6 },
        y: { ...CENTRED, label: valueName(fit), ticks: 4, tickFormat: number, grid: true, inset: 6 },
        color: colourScale(legend),
        marks: [
          Plot.dot(
            sides.flatMap(({ points }) => points),
            { x: "x", y: "y", fill: "group", r: 2.5, fillOpacity: 0.65, title: "sample" },
          ),
          Plot.line(
            sides.flatMap(({ ends }) => ends),
            { x: "x", y: "y", stroke: "group", strokeWidth: 2 },
          ),
        ],
      }),
    };
  });
}

export const PROFILE_CAUTION =
  "These are estimates, not measurements, and are not fit for a t test: the model has already pulled each towards its group.";

export function profileChart(
  fit: Fit,
  label: string,
  own: GeneProfile,
  names: string[],
  cellTypes: string[],
): Chart {
  const { units, levels } = own.profile;
  const legend = swatches(names);
  const points = cellTypes.flatMap((cellType, k) =>
    units.flatMap((unit, at) => {
      const group = own.groups[at] ?? null;
      // Groups lie one above another, and their units are spread so as not to hide each other.
      const y = (group ?? 0) + 0.6 * (((at * 0.618034) % 1) - 0.5);
      return group === null
        ? []
        : { cellType, unit, group: names[group], y, x: levels.values[k * levels.cols + at] };
    }),
  );
  const { y: rows, ...frame } = namedRows(cellTypes, 12 + 16 * names.length);
  return {
    title: `${label}: ${methodName(own.method)}'s estimate for each ${own.method === "islet" ? "subject" : "sample"}`,
    description: PROFILE_CAUTION,
    legend,
    plot: () => ({
      ...frame,
      fy: { ...rows, padding: 0.2 },
      y: { axis: null, domain: [names.length - 0.5, -0.5] },
      x: {
        ...CENTRED,
        label: `${valueName(fit)} in the cell type, estimated`,
        grid: true,
        tickSpacing: 70,
        tickFormat: number,
        inset: 6,
      },
      color: colourScale(legend),
      marks: [
        Plot.frame({ strokeOpacity: 0.12 }),
        Plot.dot(points, {
          x: "x",
          y: "y",
          fy: "cellType",
          fill: "group",
          r: 2.5,
          fillOpacity: 0.7,
          title: "unit",
        }),
      ],
    }),
  };
}
