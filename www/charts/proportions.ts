import * as Plot from "@observablehq/plot";
import type { Labelled } from "../generated/Labelled";
import { type Chart, labelMargin, shorten } from "./chart";
import { cellTypeColour, cellTypeSwatches, colourScale, swatches } from "./palette";

/** Each sample's group, where there are groups. */
export type GroupOf = ReadonlyMap<string, string>;

const ONE_GROUP = "All samples";
/** With more samples than this, their names would overlap. */
const NAMED_SAMPLES = 30;

function shares({ rows, columns, values }: Labelled, groupOf: GroupOf) {
  const points = rows.flatMap((sample, row) =>
    columns.map((cellType, column) => ({
      sample,
      cellType,
      group: groupOf.get(sample) ?? (groupOf.size === 0 ? ONE_GROUP : "No group"),
      share: values.values[row * columns.length + column] ?? 0,
    })),
  );
  const present = new Set(points.map(({ group }) => group));
  return {
    points,
    groups: [...new Set([...groupOf.values(), ...present])].filter((group) => present.has(group)),
  };
}

export function proportionsByGroup(table: Labelled, groupOf: GroupOf): Chart {
  const { points, groups } = shares(table, groupOf);
  const legend = swatches(groups);
  return {
    title: "Cell mix by group",
    description: "Box plots of each cell type's share of the samples in each group.",
    legend,
    plot: () => ({
      height: Math.max(240, 44 + table.columns.length * (10 + 15 * groups.length)),
      marginLeft: labelMargin(table.columns),
      marginTop: 4,
      marginBottom: 40,
      x: {
        label: "Share of the sample",
        tickFormat: "%",
        grid: true,
        zero: true,
        labelAnchor: "center",
        labelArrow: false,
        ticks: 6,
      },
      y: { domain: groups, axis: null, padding: 0.2 },
      fy: { domain: table.columns, label: null, tickFormat: shorten, padding: 0.2 },
      color: colourScale(legend),
      marks: [Plot.boxX(points, { x: "share", y: "group", fy: "cellType", fill: "group", r: 1.5 })],
    }),
  };
}

export function proportionsBySample(table: Labelled, groupOf: GroupOf): Chart {
  const { points, groups } = shares(table, groupOf);
  const legend = cellTypeSwatches(table.columns);
  const firstType = points.filter(({ cellType }) => cellType === table.columns[0]);
  const ordered = firstType.toSorted(
    (a, b) => groups.indexOf(a.group) - groups.indexOf(b.group) || b.share - a.share,
  );
  const starts = groups.flatMap((group) => ordered.find((point) => point.group === group) ?? []);
  const named = table.rows.length <= NAMED_SAMPLES;
  return {
    title: "Cell mix by sample",
    description: "One stacked bar for each sample, ordered by group.",
    legend,
    plot: () => ({
      height: 270,
      marginTop: 24,
      marginBottom: named ? labelMargin(table.rows) : 12,
      x: {
        domain: ordered.map(({ sample }) => sample),
        axis: named ? "bottom" : null,
        label: null,
        tickRotate: -90,
        tickFormat: shorten,
        padding: table.rows.length > 100 ? 0 : 0.08,
        round: false,
      },
      y: { label: null, tickFormat: "%", ticks: 5 },
      color: colourScale(legend),
      marks: [
        Plot.barY(points, {
          x: "sample",
          y: "share",
          fill: "cellType",
          order: table.columns,
          title: ({ sample, cellType, share }) => `${sample}: ${(100 * share).toFixed(1)}% ${cellType}`,
        }),
        Plot.text(starts, {
          x: "sample",
          y: 1,
          text: ({ group }) => `▸ ${group}`,
          textAnchor: "start",
          dy: -12,
          dx: -3,
          fontWeight: 600,
        }),
      ],
    }),
  };
}

type Side = { label: string; shares: number[] };

/** Two sets of proportions against each other. Both have samples in rows, and `cellTypes` in columns. */
export function proportionsCompared(title: string, cellTypes: string[], x: Side, y: Side): Chart {
  const top = [...x.shares, ...y.shares].reduce((a, b) => Math.max(a, b), 0);
  const axis = ({ label }: Side) => ({
    label,
    tickFormat: "%",
    domain: [0, top],
    labelAnchor: "center" as const,
    labelArrow: false,
    ticks: 4,
  });
  return {
    title,
    description: "Each point is one cell type in one sample; on the diagonal, the two agree.",
    legend: cellTypeSwatches(cellTypes),
    plot: (width) => ({
      width: Math.min(width, 400),
      height: Math.min(width, 400) - 10,
      marginBottom: 40,
      marginLeft: 56,
      x: axis(x),
      y: axis(y),
      marks: [
        Plot.line([0, top], { x: (value) => value, y: (value) => value, strokeOpacity: 0.3 }),
        Plot.dot(y.shares, {
          x: x.shares,
          y: y.shares,
          fill: (_, index) => cellTypeColour(cellTypes[index % cellTypes.length] ?? ""),
          r: 2.5,
          fillOpacity: 0.75,
        }),
      ],
    }),
  };
}
