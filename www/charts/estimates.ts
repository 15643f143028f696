/** Figures for judging estimated proportions. */
import * as Plot from "@observablehq/plot";
import { number, percent } from "../format";
import type { Components } from "../generated/Components";
import type { Estimated } from "../generated/Estimated";
import type { SecondOpinion } from "../generated/SecondOpinion";
import type { SignatureReport } from "../generated/SignatureReport";
import { type Chart, labelMargin, shorten } from "./chart";
import { category, DOWN, NEUTRAL, UP } from "./palette";
import { proportionsCompared } from "./proportions";

const NAMED_WORST = 3;

export function fitChart({ proportions, fits }: Estimated): Chart {
  const points = fits
    .map((fit, index) => ({ ...fit, sample: proportions.rows[index] }))
    .sort((a, b) => a.correlation - b.correlation);
  const place = { x: (_: unknown, rank: number) => rank, y: "correlation" };
  return {
    title: "Fit of each sample",
    description: "The correlation between a sample and its estimated mixture, from worst to best.",
    plot: () => ({
      height: 260,
      marginLeft: 60,
      x: { axis: null, inset: 8 },
      y: {
        label: "Correlation with its mixture",
        labelAnchor: "center",
        labelArrow: false,
        grid: true,
        nice: true,
      },
      marks: [
        Plot.dot(points, {
          ...place,
          fill: category(0),
          title: ({ sample, correlation, relative_error }) =>
            `${sample}: correlation ${number(correlation)}, error ${percent(relative_error)}`,
        }),
        // The points rise to the right, so the corner below them is free.
        Plot.text(
          [
            `Worst fits, from the left:\n${points
              .slice(0, NAMED_WORST)
              .map(({ sample }) => sample)
              .join("\n")}`,
          ],
          {
            frameAnchor: "bottom-right",
            lineHeight: 1.2,
            dy: -6,
          },
        ),
      ],
    }),
  };
}

export function separationChart({ correlations: { columns, values } }: SignatureReport): Chart {
  const cells = values.values.map((value, cell) => ({
    row: columns[Math.floor(cell / columns.length)],
    column: columns[cell % columns.length],
    value,
  }));
  const axis = { domain: columns, label: null, tickFormat: shorten, tickSize: 0 };
  return {
    title: "How alike the cell types are",
    description: "The correlation between each pair of cell types in the signature.",
    ramp: { label: "Correlation", low: "−1", high: "1", colours: [`${DOWN}b3`, "#ffffff00", `${UP}b3`] },
    plot: (width) => ({
      width: Math.min(width, labelMargin(columns) + 60 * columns.length),
      height: labelMargin(columns) + Math.max(200, 20 * columns.length),
      marginLeft: labelMargin(columns),
      marginBottom: labelMargin(columns),
      marginTop: 4,
      x: { ...axis, tickRotate: -90 },
      y: axis,
      marks: [
        Plot.cell(cells, {
          x: "column",
          y: "row",
          fill: ({ value }) => (value > 0 ? UP : DOWN),
          fillOpacity: ({ value }) => 0.7 * Math.abs(value),
          title: ({ value }) => number(value),
        }),
        Plot.text(columns.length <= 10 ? cells : [], {
          x: "column",
          y: "row",
          text: ({ value }) => value.toFixed(2),
        }),
      ],
      opacity: { domain: [0, 1] },
    }),
  };
}

export function screeChart({ variance_shares, suggested }: Components): Chart {
  return {
    title: "How many cell types?",
    description: "The variance along each principal axis. A mix of k cell types has k − 1 large ones.",
    plot: () => ({
      height: 260,
      marginBottom: 40,
      x: { label: "Principal axis" },
      y: { label: null, tickFormat: "%", grid: true },
      marks: [
        Plot.barY(variance_shares, {
          x: (_, axis) => axis + 1,
          y: (share) => share,
          fill: (_, axis) => (axis < suggested - 1 ? category(0) : NEUTRAL),
        }),
      ],
    }),
  };
}

export function agreementChart(
  { proportions, rna_shares }: Estimated,
  title: string,
  other: SecondOpinion,
  otherTitle: string,
): Chart {
  const { columns, values } = other.proportions;
  const all = (rna_shares ?? proportions.values).values;
  const shares = proportions.rows.flatMap((_, row) => {
    const shared = columns.map(
      (name) => all[row * proportions.columns.length + proportions.columns.indexOf(name)] ?? 0,
    );
    const total = shared.reduce((a, b) => a + b, 0);
    return shared.map((share) => share / total);
  });
  const heading = `${otherTitle}: ${(100 * other.mean_absolute_difference).toFixed(1)} points apart`;
  return proportionsCompared(
    heading,
    columns,
    { label: title, shares },
    { label: otherTitle, shares: values.values },
  );
}
