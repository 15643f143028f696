import * as Plot from "@observablehq/plot";
import type { Chart } from "../../charts/chart";
import { category, colourScale } from "../../charts/palette";
import { number } from "../../format";
import type { BenchmarkMetric } from "../../generated/BenchmarkMetric";
import type { LabCatalogue } from "../../generated/LabCatalogue";
import type { OptionField } from "../../generated/OptionField";
import type { Scenario } from "../../generated/Scenario";
import { axis, FRAME, formatOf, GUIDE, isShare, lines, type Shown, shareAxis, spelledOut } from "./plotting";

/** What these should not exceed. */
const NOMINAL: Partial<Record<BenchmarkMetric, number>> = {
  fdr: 0.05,
  verdict_fdr: 0.05,
  false_positive_rate: 0.05,
};
const LOWER_IS_BETTER = [
  "fdr",
  "verdict_fdr",
  "false_positive_rate",
  "start_rmse",
  "rmse",
  "divergence",
  "seconds",
];
/** Any more scenarios would crowd a row of dots. */
const MOST_DOTS = 3;

type Drawing = Pick<Chart, "legend" | "plot">;
type Measured = ReturnType<typeof measured>;

function measured(shown: Shown, metric: BenchmarkMetric) {
  const points = shown.cells.flatMap((cell) => {
    const [value, setting] = [cell.metrics[metric], shown.plan.settings[cell.setting]];
    if (!value || !setting) return [];
    const hint = `${cell.method}, ${setting.label}: ${formatOf(metric)(value.mean, 1)}`;
    return { ...cell, ...setting, value: value.mean, error: value.standard_error ?? 0, hint };
  });
  return { ...shown, metric, points, scenarios: shown.plan.settings.map(({ label }) => label) };
}

/** One measure of every method in every scenario, in the form that suits the settings that vary: the `axes`. */
export function metricChart(
  shown: Shown,
  about: LabCatalogue["metrics"][number],
  axes: OptionField[],
): Chart {
  const [metric, label, meaning] = about;
  const title = spelledOut(label);
  const [data, [first, second]] = [measured(shown, metric), axes];
  if (first)
    return { title, description: meaning, ...(second ? panels(data, first, second) : trend(data, first)) };
  if (data.scenarios.length > MOST_DOTS) return { title, description: meaning, ...table(data) };
  const bars = data.points.some(({ error }) => error > 0) ? " Bars are one standard error each way." : "";
  const guide = NOMINAL[metric] ? " The dotted line is what a method promises." : "";
  return { title, description: meaning + guide + bars, ...dots(data) };
}

function valueAxis({ metric, points }: Measured): Plot.ScaleOptions {
  if (isShare(metric))
    return shareAxis(null, NOMINAL[metric] ? { zero: true, nice: true } : { domain: [0, 1] });
  if (metric === "seconds" && points.every(({ value }) => value > 0))
    return axis(null, { type: "log", grid: true, nice: true, ticks: 3, tickFormat: powerOfTen });
  if (metric !== "auc") return axis(null, { grid: true, nice: true, zero: true });
  // Fitted to the values alone, the axis would make a gulf of the third decimal.
  const least = Math.min(0.9, ...points.map(({ value }) => value));
  return axis(null, { grid: true, domain: [Math.floor(10 * least) / 10, 1] });
}

const powerOfTen = (value: number) => (/^1e/.test(value.toExponential(0)) ? number(value) : "");
const roomFor = (labels: string[], width: number) =>
  Math.min(0.55 * width, 14 + 6.4 * Math.max(...labels.map(({ length }) => length)));
const valueIn = (scenario: Scenario, { name }: OptionField) => Number(scenario[name as keyof Scenario]);
const valuesOf = ({ plan }: Shown, field: OptionField) => [
  ...new Set(plan.settings.map(({ scenario }) => valueIn(scenario, field))),
];
const axisName = ({ name, label }: OptionField) => (name === "controls" ? "People a group" : label);

function methodAxis(methods: string[], marginLeft: number) {
  return Plot.axisY({
    label: null,
    tickSize: 0,
    ticks: methods,
    lineWidth: marginLeft / 12,
    textOverflow: "ellipsis-middle",
  });
}

function dots(data: Measured): Drawing {
  const { points, methods, metric, scenarios } = data;
  // The curves nearby give the first colours to the methods.
  const first = scenarios.length > 1 ? data.legend.length : 0;
  const legend = scenarios.map((label, index) => ({ label, colour: category(first + index) }));
  const nominal = NOMINAL[metric];
  return {
    legend: legend.length > 1 ? legend : undefined,
    plot: (width) => ({
      height: 34 + 21 * methods.length,
      marginTop: 4,
      marginRight: 20,
      marginLeft: roomFor(methods, width),
      x: { ...valueAxis(data), insetLeft: 6 },
      y: { domain: methods, grid: true },
      color: colourScale(legend),
      marks: [
        methodAxis(methods, roomFor(methods, width)),
        nominal ? Plot.ruleX([nominal], GUIDE) : null,
        Plot.ruleY(points, {
          y: "method",
          x1: ({ value, error }) => Math.max(value - error, value / 10),
          x2: ({ value, error }) => value + error,
          stroke: "label",
          strokeWidth: 2,
        }),
        Plot.dot(points, {
          x: "value",
          y: "method",
          fill: "label",
          r: 4.5,
          fillOpacity: 0.85,
          title: "hint",
        }),
      ],
    }),
  };
}

function trend(data: Measured, field: OptionField): Drawing {
  const points = data.points.map((point) => ({
    ...point,
    x: valueIn(point.scenario, field),
    y: point.value,
  }));
  const [ticks, nominal] = [valuesOf(data, field), NOMINAL[data.metric]];
  return {
    legend: data.legend,
    plot: () => ({
      ...FRAME,
      x: axis(axisName(field), {
        ticks,
        domain: [Math.min(...ticks), Math.max(...ticks)],
        inset: 12,
        tickFormat: number,
      }),
      y: valueAxis(data),
      color: { type: "identity" },
      marks: [nominal ? Plot.ruleY([nominal], GUIDE) : null, lines(points, formatOf(data.metric))],
    }),
  };
}

/** Shaded squares with their values written in. */
function heat({ points, metric }: Measured, place: Plot.CellOptions & Plot.TextOptions) {
  const most = isShare(metric) ? 1 : Math.max(...points.map(({ value }) => value), Number.MIN_VALUE);
  const scheme = LOWER_IS_BETTER.includes(metric) ? "oranges" : "blues";
  const short = (value: number) => (value >= 10 ? value.toFixed(0) : value.toFixed(value >= 1 ? 1 : 2));
  const written = (dark: boolean) =>
    Plot.text(points, {
      ...place,
      filter: ({ value }) => value > 0.6 * most === dark,
      text: ({ value }) => (isShare(metric) ? formatOf(metric)(value) : short(value)),
      fill: dark ? "#fff" : "#17212b",
      fontSize: 10,
      pointerEvents: "none",
    });
  return {
    color: { type: "linear", scheme, domain: [0, most] } satisfies Plot.ScaleOptions,
    marks: [Plot.cell(points, { ...place, fill: "value", title: "hint" }), written(false), written(true)],
  };
}

function table(data: Measured): Drawing {
  const { methods, scenarios } = data;
  return {
    plot: (width) => {
      const { color, marks } = heat(data, { x: "label", y: "method" });
      return {
        height: 90 + 24 * methods.length,
        marginTop: 4,
        marginBottom: 86,
        marginLeft: roomFor(methods, width),
        x: { domain: scenarios, label: null, tickRotate: -40, padding: 0.05 },
        y: { domain: methods, padding: 0.05 },
        color,
        marks: [methodAxis(methods, roomFor(methods, width)), marks],
      };
    },
  };
}

/** A heat map for each method, wrapped into rows. */
function panels(data: Measured, rows: OptionField, columns: OptionField): Drawing {
  const { methods } = data;
  return {
    plot: (width) => {
      const across = Math.max(1, Math.min(methods.length, Math.floor((width - 60) / 160)));
      const facet = {
        fx: ({ method }: { method: string }) => methods.indexOf(method) % across,
        fy: ({ method }: { method: string }) => Math.floor(methods.indexOf(method) / across),
      };
      const { color, marks } = heat(data, {
        ...facet,
        x: ({ scenario }) => valueIn(scenario, columns),
        y: ({ scenario }) => valueIn(scenario, rows),
      });
      const band = (field: OptionField) =>
        axis(axisName(field), {
          type: "band",
          domain: valuesOf(data, field),
          padding: 0.04,
          tickSize: 0,
          tickFormat: number,
        });
      const names = methods.map((method) => ({ method }));
      return {
        ...FRAME,
        height: 50 + 126 * Math.ceil(methods.length / across),
        marginRight: 0,
        marginLeft: 60,
        fx: { axis: null, padding: 0.06 },
        fy: { axis: null, padding: 0.2 },
        x: band(columns),
        y: { ...band(rows), reverse: true },
        color,
        marks: [
          Plot.frame({ strokeOpacity: 0.15 }),
          Plot.axisX({ facetAnchor: "bottom", tickSize: 0, tickFormat: number }),
          marks,
          Plot.text(names, { ...facet, text: "method", frameAnchor: "top", dy: -15, fontWeight: 600 }),
        ],
      };
    },
  };
}
