/** Figures for judging samples before a run. */
import * as Plot from "@observablehq/plot";
import { number, percent } from "../format";
import type { SampleOverview } from "../generated/SampleOverview";
import type { Chart } from "./chart";
import { colourScale, swatches } from "./palette";
import type { GroupOf } from "./proportions";
import { stretched } from "./raster";

const HEIGHT = 280;
const centred = { labelAnchor: "center", labelArrow: false } as const;

function samplesOf({ samples, depth, components, outlying }: SampleOverview, groupOf: GroupOf) {
  const groups = [...new Set(groupOf.values())];
  const points = samples.map((sample, index) => ({
    sample,
    index,
    group: groupOf.get(sample) ?? "No group",
    depth: depth[index] ?? 0,
    first: components[0]?.[index] ?? 0,
    second: components[1]?.[index] ?? 0,
    outlying: outlying[index],
  }));
  const legend = swatches([...new Set([...groups, ...points.map(({ group }) => group)])]);
  const rank = (group: string) => legend.findIndex(({ label }) => label === group);
  return { points: points.toSorted((a, b) => rank(a.group) - rank(b.group)), legend };
}

export function depthChart(overview: SampleOverview, groupOf: GroupOf): Chart {
  const { points, legend } = samplesOf(overview, groupOf);
  return {
    title: "Total of each sample",
    description: "The sum over all genes; for counts, the sequencing depth.",
    legend,
    plot: () => ({
      height: HEIGHT,
      x: {
        axis: null,
        domain: points.map(({ sample }) => sample),
        padding: points.length > 100 ? 0 : 0.1,
        round: false,
      },
      y: { label: null, tickFormat: "~s", grid: true },
      color: colourScale(legend),
      marks: [
        Plot.barY(points, {
          x: "sample",
          y: "depth",
          fill: "group",
          title: ({ sample, depth }) => `${sample}: ${number(depth)}`,
        }),
      ],
    }),
  };
}

export function componentsChart(overview: SampleOverview, groupOf: GroupOf): Chart {
  const { points, legend } = samplesOf(overview, groupOf);
  const axis = (index: number) => ({
    label: `Component ${index + 1} (${percent(overview.explained[index] ?? null)})`,
    ticks: 5,
    inset: 8,
    ...centred,
  });
  const place = { x: "first", y: "second" };
  return {
    title: "Principal components",
    description: "Samples that are alike lie close together; outlying ones are named.",
    legend,
    plot: () => ({
      height: HEIGHT,
      marginBottom: 40,
      marginLeft: 48,
      x: axis(0),
      y: axis(1),
      color: colourScale(legend),
      marks: [
        Plot.dot(points, { ...place, fill: "group", r: 3.5, fillOpacity: 0.85, title: "sample" }),
        Plot.text(
          points.filter(({ outlying }) => outlying),
          { ...place, text: "sample", dy: -10 },
        ),
      ],
    }),
  };
}

export function correlationChart(overview: SampleOverview, groupOf: GroupOf): Chart {
  const { points: all, legend } = samplesOf(overview, groupOf);
  const places = new Map(overview.compared.map((sample, place) => [sample, place]));
  const points = all.flatMap((point) => {
    const index = places.get(point.index);
    return index === undefined ? [] : [{ ...point, index }];
  });
  const size = points.length;
  const { values } = overview.correlations;
  const between = values.filter((_, cell) => cell % (size + 1) !== 0);
  const [low, high] = [
    between.reduce((a, b) => Math.min(a, b), 1),
    between.reduce((a, b) => Math.max(a, b), -1),
  ];
  const [pale, deep] = [
    [240, 246, 252],
    [8, 48, 107],
  ] as const;
  const pixels = new ImageData(size, size);
  points.forEach((row, y) => {
    points.forEach((column, x) => {
      const level =
        x === y ? 1 : ((values[row.index * size + column.index] ?? low) - low) / (high - low || 1);
      const start = 4 * (y * size + x);
      for (const channel of [0, 1, 2] as const)
        pixels.data[start + channel] = pale[channel] + level * (deep[channel] - pale[channel]);
      pixels.data[start + 3] = 255;
    });
  });
  const canvas = Object.assign(document.createElement("canvas"), { width: size, height: size });
  canvas.getContext("2d")?.putImageData(pixels, 0, 0);
  const image = stretched(canvas);
  return {
    title: "Sample correlations",
    description: `A pale row and column is a sample unlike the others.${size < all.length ? ` It shows ${size} of the samples.` : ""}`,
    legend,
    ramp: {
      label: "Correlation",
      low: low.toFixed(2),
      high: high.toFixed(2),
      colours: [`rgb(${pale})`, `rgb(${deep})`],
    },
    plot: (width) => ({
      width: Math.min(width, HEIGHT),
      height: Math.min(width, HEIGHT),
      margin: 10,
      x: { axis: null, domain: [0, size] },
      color: colourScale(legend),
      marks: [
        image,
        Plot.ruleX(points, {
          x: (_, position) => position + 0.5,
          stroke: "group",
          strokeWidth: (HEIGHT - 20) / size + 0.2,
          insetTop: -9,
          insetBottom: Math.min(width, HEIGHT) - 18,
        }),
      ],
    }),
  };
}
