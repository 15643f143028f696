/** What the Lab's and the lessons' figures have in common. */
import * as Plot from "@observablehq/plot";
import { type Swatch, swatches } from "../../charts/palette";
import { number, percent } from "../../format";
import type { BenchmarkCell } from "../../generated/BenchmarkCell";
import type { BenchmarkMetric } from "../../generated/BenchmarkMetric";
import type { BenchmarkPlan } from "../../generated/BenchmarkPlan";
import type { BenchmarkSummary } from "../../generated/BenchmarkSummary";

/** A method's two versions share a colour, and the published one is dashed. */
export type Series = { method: string; colour: string; dashed: boolean };

export type Shown = {
  plan: BenchmarkPlan;
  methods: string[];
  legend: Swatch[];
  cells: (BenchmarkCell & Series)[];
};

/** The part of a summary whose methods are `published` or not; with null, all of it. */
export function shownOf(plan: BenchmarkPlan, summary: BenchmarkSummary, published: boolean | null): Shown {
  const family = (label: string) => label.replace(", as published", "");
  const colours = swatches([...new Set(plan.contenders.map(({ label }) => family(label)))]);
  const kept = plan.contenders.filter((contender) => published === null || contender.published === published);
  const cells = summary.cells.flatMap((cell) => {
    const contender = plan.contenders[cell.contender];
    if (!contender || !kept.includes(contender)) return [];
    const colour = colours.find(({ label }) => label === family(contender.label))?.colour ?? "currentColor";
    return { ...cell, method: contender.label, colour, dashed: published === null && contender.published };
  });
  const legend = colours.filter(({ label }) => kept.some((contender) => family(contender.label) === label));
  return { plan, methods: kept.map(({ label }) => label), legend, cells };
}

const AMOUNTS: BenchmarkMetric[] = ["auc", "calls", "start_rmse", "rmse", "divergence", "seconds"];

export const isShare = (metric: BenchmarkMetric) => !AMOUNTS.includes(metric);

export const formatOf = (metric: BenchmarkMetric): typeof percent => (isShare(metric) ? percent : number);

/** A figure has room for what a table's heading abbreviates. */
export const spelledOut = (label: string) => label.replace(/^TDR/, "True discovery rate (TDR)");

/** Slants the labels of a crowded axis. */
export const slanted = (labels: number, width: number) => (width < 55 * labels ? { tickRotate: -35 } : {});

export const axis = (label: string | null, options: Plot.ScaleOptions = {}): Plot.ScaleOptions => ({
  label,
  labelAnchor: "center",
  labelArrow: false,
  ticks: 5,
  ...options,
});

export const shareAxis = (label: string | null, options: Plot.ScaleOptions = {}) =>
  axis(label, { tickFormat: (share: number) => `${number(100 * share)}%`, grid: true, ...options });

export const FRAME = { height: 290, marginTop: 20, marginRight: 20, marginBottom: 42, marginLeft: 58 };
export const GUIDE = { stroke: "currentColor", strokeOpacity: 0.5, strokeDasharray: "2 3" };

export type Point = Series & { x: number | string; y: number };

/** A line for each series, with dots that give their values unless there are too many. */
export function lines(points: Point[], format: (value: number) => string, dots = true): Plot.Markish[] {
  const place = { x: "x", y: "y", stroke: "colour" };
  const line = { ...place, z: "method", strokeWidth: 1.75, title: "method" };
  const dashed = points.filter(({ dashed }) => dashed);
  return [
    Plot.line(dashed, { ...line, strokeDasharray: "5 4" }),
    Plot.line(
      points.filter(({ dashed }) => !dashed),
      line,
    ),
    Plot.dot(dots ? points : [], {
      ...place,
      r: 2.5,
      fill: "colour",
      fillOpacity: ({ dashed }) => (dashed ? 0 : 1),
      title: ({ method, y }) => `${method}: ${format(y)}`,
    }),
    Plot.text(dashed.length > 0 ? ["Dashed: as published"] : [], { frameAnchor: "top-right", dy: -17 }),
  ];
}
