/** Figures about a whole fit. */
import * as Plot from "@observablehq/plot";
import { CENTRED, namedRows } from "../../../charts/axes";
import { type Chart, labelMargin, shorten } from "../../../charts/chart";
import { category, MARKED, NEUTRAL } from "../../../charts/palette";
import { proportionsCompared } from "../../../charts/proportions";
import { integer, percent } from "../../../format";
import type { Answer } from "../../../generated/Answer";
import type { KnownGenes } from "../../../generated/KnownGenes";
import type { Tree } from "../../../generated/Tree";
import { cellTypeName, type Fit, fitName } from "../api";
import { VERDICTS } from "../words";

export function countsChart({ cell_types }: Answer): Chart {
  const bars = cell_types.flatMap(({ cell_type, hits, up, down }) =>
    [
      { cell_type, genes: up, ...VERDICTS.up },
      { cell_type, genes: -down, ...VERDICTS.down },
      { cell_type, genes: hits - up - down, ...VERDICTS.changed },
    ].filter(({ genes }) => genes !== 0),
  );
  const reach = Math.max(1, ...bars.map(({ genes }) => Math.abs(genes)));
  const place = { x: "genes", y: "cell_type" };
  const label = (side: number) =>
    Plot.text(
      bars.filter(({ genes }) => side * genes > 0),
      {
        ...place,
        text: ({ genes }) => integer(side * genes),
        textAnchor: side > 0 ? "start" : "end",
        dx: 4 * side,
      },
    );
  return {
    title: "Hits in each cell type",
    description: `${cell_types.map(({ cell_type, hits }) => `${cell_type}: ${hits}`).join(", ")}.`,
    legend: Object.values(VERDICTS)
      .filter(({ word }) => bars.some((bar) => bar.word === word))
      .map(({ word, colour }) => ({ label: word, colour })),
    plot: () => ({
      ...namedRows(
        cell_types.map(({ cell_type }) => cell_type),
        26,
      ),
      height: 12 + 26 * cell_types.length,
      marginBottom: 4,
      x: { axis: null, domain: [-reach, reach], inset: 8 + 7 * integer(reach).length },
      marks: [
        Plot.barX(bars, { ...place, fill: "colour" }),
        Plot.ruleX([0], { strokeOpacity: 0.4 }),
        label(1),
        label(-1),
      ],
    }),
  };
}

export function histogramCharts(fit: Fit, known: KnownGenes | undefined): Chart[] {
  return fit.histograms.flatMap((counts, k) => {
    const [total, bins] = [counts.reduce((a, b) => a + b, 0), counts.length];
    if (total === 0) return [];
    const marked = known?.cell_types[k]?.p_values ?? [];
    return {
      title: `${cellTypeName(fit, k)}: p-values`,
      description: `${percent((counts[0] ?? 0) / total)} are below 0.05. The dashed line is what chance alone would give.`,
      legend: marked.length > 0 ? [{ label: "known", colour: MARKED }] : undefined,
      plot: () => ({
        height: 190,
        marginBottom: 40,
        marginLeft: 46,
        marginTop: 8,
        x: { ...CENTRED, label: "p-value", domain: [0, 1], ticks: 5 },
        y: { label: null, grid: true, ticks: 4, tickFormat: integer },
        marks: [
          Plot.rectY(counts, {
            x1: (_, bin) => bin / bins,
            x2: (_, bin) => (bin + 1) / bins,
            y: counts,
            fill: NEUTRAL,
            insetLeft: 1,
          }),
          Plot.ruleY([total / bins], { strokeDasharray: "4 3" }),
          Plot.ruleX(marked, { stroke: MARKED, strokeWidth: 1.5, insetTop: 126 }),
        ],
      }),
    };
  });
}

function treeChart(root: Tree): Chart {
  const leaves: string[] = [];
  const nodes: { x: number; y: number; genes: number; isLeaf: boolean }[] = [];
  const links: { x1: number; x2: number; y1: number; y2: number }[] = [];
  function visit({ cell_type, height, genes, children }: Tree): { x: number; y: number } {
    const below = children.map(visit);
    const y =
      cell_type === null
        ? below.reduce((sum, { y }) => sum + y, 0) / below.length
        : leaves.push(cell_type) - 1;
    const node = { x: height, y, genes, isLeaf: cell_type !== null };
    for (const child of below)
      links.push(
        { x1: height, x2: height, y1: y, y2: child.y },
        { x1: height, x2: child.x, y1: child.y, y2: child.y },
      );
    nodes.push(node);
    return node;
  }
  visit(root);
  return {
    title: "Which cell types change together",
    description:
      "CeDAR shares evidence between cell types that join early. Numbers are the genes with some sign of a change on each branch.",
    plot: (width) => ({
      width: Math.min(width, 560),
      height: 30 + 34 * leaves.length,
      marginLeft: labelMargin(leaves),
      marginRight: 48,
      x: { axis: null },
      y: {
        domain: [leaves.length - 0.5, -0.5],
        ticks: leaves.map((_, leaf) => leaf),
        tickFormat: (leaf: number) => shorten(leaves[leaf] ?? ""),
        tickSize: 0,
        label: null,
      },
      marks: [
        Plot.link(links, {
          x1: "x1",
          x2: "x2",
          y1: "y1",
          y2: "y2",
          stroke: category(0),
          strokeWidth: 1.5,
          strokeLinecap: "square",
        }),
        Plot.text(nodes, {
          x: "x",
          y: "y",
          text: ({ genes }) => integer(genes),
          textAnchor: "start",
          dx: 4,
          dy: -8,
          fill: "currentColor",
          stroke: "var(--plot-background)",
          fontSize: 11,
        }),
      ],
    }),
  };
}

/** The figures that only some methods have. */
export function methodCharts(fit: Fit): Chart[] {
  const [{ tree, moved_proportions: moved, cell_types }, name] = [fit, fitName(fit)];
  const charts = tree ? [treeChart(tree)] : [];
  if (!moved) return charts;
  const given = { label: "As given", shares: moved[0].values };
  const refined = { label: `Refined by ${name}`, shares: moved[1].values };
  return [
    ...charts,
    proportionsCompared(`How far ${name} moved the proportions`, cell_types, given, refined),
  ];
}

/** None unless the list gives directions. */
export function knownChart({ cell_types }: KnownGenes): Chart[] {
  const tallies = cell_types.filter(({ directed }) => directed > 0);
  if (tallies.length === 0) return [];
  const bars = tallies.flatMap(({ cell_type, directed, agreeing, agreeing_at_start }) => [
    ...(agreeing_at_start === null
      ? []
      : [{ cell_type, stage: "Initial profiles", share: agreeing_at_start / directed, colour: NEUTRAL }]),
    { cell_type, stage: "Final profiles", share: agreeing / directed, colour: MARKED },
  ]);
  const stages = [...new Map(bars.map(({ stage, colour }) => [stage, { label: stage, colour }])).values()];
  const { y, ...frame } = namedRows(
    tallies.map(({ cell_type }) => cell_type),
    12 + 14 * stages.length,
  );
  return [
    {
      title: "Known genes that move the expected way",
      description: "Their share in each cell type, hits or not. The dashed line is what chance would give.",
      legend: stages.length > 1 ? stages : undefined,
      plot: () => ({
        ...frame,
        marginRight: 20,
        fy: { ...y, padding: 0.25 },
        y: { axis: null, domain: stages.map(({ label }) => label) },
        x: {
          ...CENTRED,
          label: "Share of the known genes",
          domain: [0, 1],
          tickFormat: "%",
          ticks: 5,
          grid: true,
        },
        marks: [
          Plot.barX(bars, { x: "share", y: "stage", fy: "cell_type", fill: "colour" }),
          Plot.ruleX([0.5], { strokeDasharray: "4 3" }),
        ],
      }),
    },
  ];
}
