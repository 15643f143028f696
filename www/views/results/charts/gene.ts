/** Figures about one gene. */
import * as Plot from "@observablehq/plot";
import { byGroup, CENTRED, namedRows } from "../../../charts/axes";
import type { Chart } from "../../../charts/chart";
import { cellTypeColour, colourScale, NEUTRAL, swatches } from "../../../charts/palette";
import { number, percent } from "../../../format";
import type { GeneDetail } from "../../../generated/GeneDetail";
import type { GeneInGroup } from "../../../generated/GeneInGroup";
import type { GeneProfile } from "../../../generated/GeneProfile";
import type { ResultRow } from "../../../generated/ResultRow";
import { methodName } from "../../../state/recipe";
import { type Fit, fitName } from "../api";
import { CAUSES, VERDICTS } from "../words";

const valueName = ({ is_methylation }: Fit) => (is_methylation ? "Methylation" : "Expression");

type Estimate = { name: string; change: number; lower: number; upper: number; colour: string };

/** A dot and an interval for each of `names`. */
function intervals(names: string[], estimates: Estimate[], label: string): Chart["plot"] {
  return () => ({
    ...namedRows(names, 26),
    x: {
      ...CENTRED,
      label: `${label}, with 95% interval`,
      grid: true,
      tickSpacing: 70,
      tickFormat: number,
      inset: 8,
    },
    marks: [
      Plot.ruleX([0]),
      Plot.ruleY(
        estimates.filter(({ lower, upper }) => Number.isFinite(upper - lower)),
        { y: "name", x1: "lower", x2: "upper", stroke: "colour", strokeWidth: 2 },
      ),
      Plot.dot(
        estimates.filter(({ change }) => Number.isFinite(change)),
        { y: "name", x: "change", fill: "colour", r: 4.5 },
      ),
    ],
  });
}

const UNSHRUNK = "unshrunk_log2_fold_change";

export const hasUnshrunk = ({ labels }: Fit) => labels.unshrunk !== null;

export function estimatesChart(fit: Fit, label: string, rows: ResultRow[], unshrunk: boolean): Chart {
  const extra = (row: ResultRow, ending: string) =>
    row.extras[fit.extras.findIndex(([name]) => name === UNSHRUNK + ending)] ?? Number.NaN;
  const estimates = rows.map((row) => ({
    name: row.cell_type,
    colour: VERDICTS[row.verdict].colour,
    ...(unshrunk
      ? { change: extra(row, ""), lower: extra(row, "_lower"), upper: extra(row, "_upper") }
      : { change: row.effect, lower: row.lower, upper: row.upper }),
  }));
  const effect = fit.sides ? `${fit.sides[1]} minus ${fit.sides[0]}` : "Effect";
  return {
    title: `${label}: effect in each cell type`,
    description: `${fitName(fit)}'s estimates with their 95% intervals.`,
    legend: Object.entries(VERDICTS)
      .filter(([verdict]) => rows.some((row) => row.verdict === verdict))
      .map(([, { word, colour }]) => ({ label: word, colour })),
    plot: intervals(fit.cell_types, estimates, unshrunk ? "Unshrunk log2 fold change" : effect),
  };
}

/** None unless the gene's change was split by cause. */
export function causeChart(fit: Fit, label: string, tissue: ResultRow | null): Chart[] {
  if (!tissue?.cause || Number.isNaN(tissue.cause.within.change)) return [];
  const change = fit.is_methylation ? tissue.effect : tissue.log2_fold_change;
  // The interval of a fold change is given as one of the difference, about the same geometric mean.
  const middle = Math.sqrt(tissue.mean_reference * tissue.mean_tested);
  const end = (value: number) =>
    fit.is_methylation ? value : (2 * Math.asinh(value / 2 / middle)) / Math.LN2;
  const estimates = [
    { name: "Whole tissue", change, lower: end(tissue.lower), upper: end(tissue.upper), colour: NEUTRAL },
    { name: "From the mix", ...tissue.cause.mix, colour: CAUSES.mix.colour },
    { name: "Inside cells", ...tissue.cause.within, colour: CAUSES.cells.colour },
  ];
  const names = estimates.map(({ name }) => name);
  return [
    {
      title: `${label}: the mix or the cells?`,
      description: "The change in the whole tissue and its two parts, with their 95% intervals.",
      plot: intervals(names, estimates, fit.is_methylation ? "Change in beta" : "log2 fold change"),
    },
  ];
}

export function valuesChart(fit: Fit, label: string, groups: GeneInGroup[]): Chart {
  const { options, marks } = byGroup(groups.map((group) => ({ ...group, values: group.in_tissue })));
  return {
    title: `${label} in each sample`,
    description: "Each sample's value in the whole tissue, with each group's mean.",
    plot: () => ({
      ...options,
      x: { ...CENTRED, label: valueName(fit), grid: true, inset: 8, tickSpacing: 70, tickFormat: number },
      color: colourScale(swatches(groups.map(({ name }) => name))),
      marks,
    }),
  };
}

/** None without a reference, or if it lacks the gene. */
export function referenceChart(fit: Fit, label: string, reference: GeneDetail["reference"]): Chart[] {
  const total = reference.reduce((sum, [, level, share]) => sum + level * share, 0);
  if (!(total > 0)) return [];
  const bars = reference.map(([name, level, share]) => ({ name, level, part: (level * share) / total }));
  const place = { y: "name", x: "level" };
  return [
    {
      title: `${label} in the reference`,
      description:
        "Its level in each cell type of the reference, and the share of the tissue's that this would make up.",
      plot: () => ({
        ...namedRows(
          reference.map(([name]) => name),
          26,
        ),
        marginRight: fit.is_methylation ? 20 : 125,
        x: {
          ...CENTRED,
          label: `${valueName(fit)} in the reference`,
          grid: true,
          tickSpacing: 70,
          tickFormat: number,
        },
        marks: [
          Plot.barX(bars, { ...place, fill: ({ name }) => cellTypeColour(name) }),
          !fit.is_methylation
            ? Plot.text(bars, {
                ...place,
                text: ({ part }) => `${percent(part)} of the tissue's`,
                textAnchor: "start",
                dx: 4,
              })
            : null,
        ],
      }),
    },
  ];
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
