import * as Plot from "@observablehq/plot";
import type { ScoresInGroup } from "../generated/ScoresInGroup";
import { labelMargin, shorten } from "./chart";
import { colourScale, swatches } from "./palette";

export const CENTRED = { labelAnchor: "center", labelArrow: false } as const;

/** The options of a plot with one named row for each of `names`. */
export const namedRows = (names: string[], rowHeight: number) => ({
  height: 50 + rowHeight * names.length,
  marginLeft: labelMargin(names),
  marginTop: 8,
  marginBottom: 42,
  y: { domain: names, label: null, tickFormat: shorten, tickSize: 0 },
});

/** A row of dots for each group, spread so as not to hide each other, with a bar at its mean. */
export function byGroup(groups: { name: string; samples: string[]; values: number[] }[]) {
  const names = groups.map(({ name }) => name);
  const points = groups.flatMap(({ name, samples, values }) =>
    values.map((x, at) => ({ name, x, sample: samples[at], y: ((at * 0.618034 + 0.5) % 1) - 0.5 })),
  );
  const means = groups.map(({ name, values }) => ({
    name,
    x: values.reduce((a, b) => a + b, 0) / values.length,
  }));
  const { y: rows, ...frame } = namedRows(names, 48);
  return {
    options: { ...frame, fy: { ...rows, padding: 0.25 }, y: { axis: null, domain: [-0.6, 0.6] } },
    marks: [
      Plot.dot(points, {
        x: "x",
        y: "y",
        fy: "name",
        fill: "name",
        r: 3.5,
        fillOpacity: 0.75,
        title: "sample",
      }),
      Plot.ruleX(means, { x: "x", fy: "name", strokeWidth: 2 }),
    ],
  };
}

/** The plot of a programme's or a gene set's score in each sample. */
export function scoresByGroup(groups: ScoresInGroup[]): () => Plot.PlotOptions {
  const { options, marks } = byGroup(groups.map(({ scores, ...group }) => ({ ...group, values: scores })));
  return () => ({
    ...options,
    x: { ...CENTRED, label: "Score", grid: true, inset: 8, tickSpacing: 70 },
    color: colourScale(swatches(groups.map(({ name }) => name))),
    marks: [Plot.ruleX([0], { strokeOpacity: 0.3 }), marks],
  });
}
