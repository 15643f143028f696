/** A heat map of genes by sample. */
import * as Plot from "@observablehq/plot";
import { type Chart, LETTER, labelMargin, shorten } from "../../../charts/chart";
import { category, DOWN, UP } from "../../../charts/palette";
import { integer } from "../../../format";
import type { SampleMap } from "../../../generated/SampleMap";
import type { SelectedGenes } from "../../../state/selection";
import { explore, type Fit, selectionOf } from "../api";

const MOST_GENES = 50;
/** The standard deviations at which the colours end. */
const REACH = 2.5;
const COLOURS = [DOWN, "#f7f7f7", UP];
/** With more samples, the cells are one image: so many shapes would be slow to draw. */
const MOST_SHAPED = 80;
const ROW = 14;

export const loadSampleMap = (fit: Fit, selected: SelectedGenes | null) =>
  explore.exploreSampleMap(selectionOf(fit), selected?.genes ?? null, MOST_GENES);

function picture({ rows, cols, values }: SampleMap["scores"]): string {
  const colour = Plot.scale({
    color: { type: "linear", domain: [-REACH, 0, REACH], range: COLOURS, clamp: true },
  });
  const canvas = Object.assign(document.createElement("canvas"), { width: cols, height: rows });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  for (const [at, value] of values.entries()) {
    if (!context || Number.isNaN(value)) continue;
    context.fillStyle = colour.apply(value);
    context.fillRect(at % cols, Math.floor(at / cols), 1, 1);
  }
  return canvas.toDataURL();
}

/** Its y scale holds the genes' positions in the file. */
export function sampleMap(
  { genes, among, groups, scores }: SampleMap,
  selected: SelectedGenes | null,
): Chart {
  const labels = new Map(genes);
  const samples = groups.flatMap(([, own], group) => own.map((sample) => ({ sample, group })));
  const cells = scores.values.flatMap((value, at) =>
    Number.isNaN(value) ? [] : { value, x: at % scores.cols, gene: genes[Math.floor(at / scores.cols)]?.[0] },
  );
  const image = samples.length > MOST_SHAPED && picture(scores);
  const surest = among > genes.length ? `The ${genes.length} surest of ${integer(among)}, each` : "Each gene";
  return {
    title: `${selected ? `Selected genes (${selected.label})` : "The surest changes"} in each sample`,
    description: `${surest} in standard deviations from its own mean.`,
    legend: groups.map(([label], group) => ({ label, colour: category(group) })),
    ramp: { label: "Standard deviations", low: `−${REACH}`, high: `+${REACH}`, colours: COLOURS },
    plot: (available) => {
      const marginLeft = labelMargin([...labels.values()]);
      const width = Math.min(available, marginLeft + 30 * samples.length);
      const isNamed = (width - marginLeft) / samples.length >= 12;
      const marginBottom = isNamed
        ? 12 + LETTER * Math.max(...samples.map(({ sample }) => sample.length))
        : 4;
      const [marginTop, height] = [14, ROW * genes.length];
      const column = { x1: "x", x2: ({ x }: { x: number }) => x + 1 };
      return {
        width,
        height: marginTop + height + marginBottom,
        marginLeft,
        marginTop,
        marginBottom,
        marginRight: 0,
        x: {
          domain: [0, samples.length],
          axis: isNamed ? "bottom" : null,
          label: null,
          ticks: samples.map((_, at) => at + 0.5),
          tickFormat: (at: number) => samples[Math.floor(at)]?.sample,
          tickRotate: -90,
          tickSize: 0,
        },
        y: {
          type: "band",
          domain: [...labels.keys()],
          label: null,
          padding: 0,
          tickSize: 0,
          tickFormat: (gene) => shorten(labels.get(gene) ?? "").replace("\n", " "),
        },
        color: { type: "linear", domain: [-REACH, 0, REACH], range: COLOURS, clamp: true },
        marks: [
          image
            ? Plot.image([image], {
                src: (source) => source,
                frameAnchor: "middle",
                width: width - marginLeft,
                height,
                preserveAspectRatio: "none",
                imageRendering: "pixelated",
              })
            : Plot.barX(cells, { ...column, y: "gene", fill: "value", shapeRendering: "crispEdges" }),
          Plot.link(
            samples.map(({ group }, x) => ({ x, colour: category(group) })),
            {
              ...column,
              y: { value: () => marginTop - 7, scale: null },
              stroke: { value: "colour", scale: null },
              strokeWidth: 8,
            },
          ),
        ],
      };
    },
  };
}
