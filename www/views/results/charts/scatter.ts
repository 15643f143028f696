/** Plots of all genes. The mass of genes is an image; hits and names are shapes, and stay so in an SVG file. */
import * as Plot from "@observablehq/plot";
import { CENTRED } from "../../../charts/axes";
import type { Chart } from "../../../charts/chart";
import { MARKED, NEUTRAL } from "../../../charts/palette";
import { integer } from "../../../format";
import type { GeneMeasure } from "../../../generated/GeneMeasure";
import type { KnownGene } from "../../../generated/KnownGene";
import type { SelectedGenes } from "../../../state/selection";
import { cellTypeName, explore, type Fit, selectionOf, showsFolds } from "../api";
import { VERDICTS } from "../words";
import { placeLabels } from "./labels";
import { type Box, type Cloud, MARGIN, ordered, type Placement, place, type Span } from "./placement";

export type ScatterKind = { name: string; x: GeneMeasure; y: GeneMeasure; help: string; height?: number };

/** The genes that stand out. Each has its number among the `kinds`, from 1. */
export type Marks = {
  fit: Fit;
  numbers: Uint8Array;
  kinds: { word: string; colour: string }[];
  named: [gene: number, label: string][];
};

const STRONGER = "The higher a gene, the stronger the evidence.";
const KINDS: ScatterKind[] = [
  { name: "Volcano plot", x: "unshrunk", y: "evidence", help: STRONGER },
  { name: "Volcano plot", x: "change", y: "evidence", help: STRONGER },
  { name: "MA plot", x: "level", y: "change", help: "Each gene's change against its mean in the tissue." },
];
const SHRUNKEN: ScatterKind = {
  name: "Volcano plot, shrunken",
  x: "change",
  y: "evidence",
  help: `Doubtful changes are pulled towards zero. ${STRONGER}`,
};
const EVIDENCE: ScatterKind = { name: "Evidence plot", x: "level", y: "evidence", help: STRONGER };
const NAMED = 8;
const HEIGHT = 280;
/** In a rare cell type, unshrunk noise reaches far beyond this log2 fold change, and would squeeze the hits. */
const WIDEST = 6;

/** The plots that a method's results allow, the most telling first. */
export function scatterKinds({ labels }: Fit) {
  const allowed = ({ x, y }: ScatterKind) => labels[x] && labels[y];
  const kinds = KINDS.map((kind, at) => (at === 1 && labels.unshrunk ? SHRUNKEN : kind)).filter(allowed);
  return kinds.length > 0 ? kinds : [EVIDENCE].filter(allowed);
}

export async function loadCloud(fit: Fit, cellType: number, kind: ScatterKind): Promise<Cloud> {
  async function column(measure: GeneMeasure) {
    const measured = await explore.exploreMeasure(selectionOf(fit), cellType, measure);
    const isCapped = measure === "unshrunk";
    const values = isCapped
      ? measured.map((value) => (Math.abs(value) > WIDEST ? value * Infinity : value))
      : measured;
    const hasStrips = values.includes(Infinity) || values.includes(-Infinity);
    const strips = hasStrips ? ` (strips: ${isCapped ? `beyond ±${WIDEST}` : "mean ≤ 0"})` : "";
    const isChange = measure !== "evidence" && measure !== "level";
    // Changes can all be tiny, and must then look so.
    const twofold: Span | null = isChange && fit.sides && showsFolds(fit) ? [-1, 1] : null;
    const least: Span | null = measure === "evidence" ? [0, 3] : twofold;
    return { label: fit.labels[measure] + strips, values, centred: isChange && kind.y !== "within", least };
  }
  const [x, y] = await Promise.all([column(kind.x), column(kind.y)]);
  return { x, y, height: kind.height ?? HEIGHT };
}

export async function loadHits(fit: Fit, cellType: number, most = NAMED): Promise<Marks> {
  const [numbers, named] = await Promise.all([
    explore.exploreVerdicts(selectionOf(fit), cellType),
    explore.exploreNamedHits(selectionOf(fit), cellType, most),
  ]);
  return { fit, numbers, named, kinds: Object.values(VERDICTS).slice(1) };
}

/** The kinds that have genes. */
export function genesByKind({ numbers, kinds }: Marks) {
  const all = kinds.map((kind) => ({ ...kind, genes: [] as number[] }));
  for (let gene = 0; gene < numbers.length; gene++)
    if (numbers[gene]) all[(numbers[gene] as number) - 1]?.genes.push(gene);
  return all.filter(({ genes }) => genes.length > 0);
}

/** The positions of the cell types, those that have hits first. */
export function byHits(marks: Marks[]): number[] {
  const hits = marks.map(({ numbers }) => numbers.reduce((sum, number) => sum + Math.sign(number), 0));
  return [...hits.keys()].sort((a, b) => Math.sign(hits[b] ?? 0) - Math.sign(hits[a] ?? 0));
}

function shape(name: string, attributes: Record<string, string | number>): Plot.RenderFunction {
  return () => {
    const node = document.createElementNS("http://www.w3.org/2000/svg", name);
    for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, String(value));
    return node;
  };
}

/** One path of round dots, without those that another would cover. */
function dots({ x, y, width, height }: Placement, genes: number[], stroke: string, opacity = 1) {
  const grain = genes.length > 3000 ? 2 : 1;
  const taken = new Uint8Array(width * height);
  let d = "";
  for (const gene of genes) {
    const [left, top] = [x.pixels[gene] as number, y.pixels[gene] as number];
    const at = Math.floor(top / grain) * width + Math.floor(left / grain);
    if (Number.isNaN(at) || taken[at]) continue;
    taken[at] = 1;
    d += `M${left.toFixed(1)} ${top.toFixed(1)}h.01`;
  }
  const size = genes.length > 150 ? 3.5 : 5;
  return d
    ? shape("path", { d, stroke, opacity, "stroke-width": size, "stroke-linecap": "round", fill: "none" })
    : null;
}

function strips({ x, y, width, height }: Placement) {
  const across = [MARGIN.marginLeft, width - MARGIN.marginRight] as const;
  const along = [MARGIN.marginTop, height - MARGIN.marginBottom] as const;
  const boxes = [
    ...x.strips.map((strip) => [ordered(...strip), along] as const),
    ...y.strips.map((strip) => [across, ordered(...strip)] as const),
  ];
  return boxes.map(([[left, right], [top, bottom]]) =>
    shape("path", { d: `M${left} ${top}H${right}V${bottom}H${left}Z`, fill: NEUTRAL, "fill-opacity": 0.18 }),
  );
}

function names(placement: Placement, wanted: Marks["named"], numbers: Uint8Array) {
  const labels = placeLabels(placement, wanted, numbers);
  const d = labels.map(({ leader }) => leader).join("");
  const halo = { fill: "currentColor", stroke: "var(--plot-background)", strokeWidth: 3 };
  return [
    d ? shape("path", { d, stroke: "currentColor", "stroke-width": 0.6, opacity: 0.6, fill: "none" }) : null,
    Plot.text(labels, { ...IN_PIXELS, ...halo, text: "text", fontSize: 11 }),
  ];
}

const IN_PIXELS = { x: { value: "x", scale: null }, y: { value: "y", scale: null } } as const;

type Scatter = {
  cellType: number;
  kind: ScatterKind;
  cloud: Cloud;
  marks: Marks;
  known: KnownGene[];
  selected: SelectedGenes | null;
  zoom: Box;
};

export function scatterChart({ cellType, kind, cloud, marks, known, selected, zoom }: Scatter): Chart {
  const called = genesByKind(marks);
  const counts = called.map(({ genes, word, colour }) => ({
    label: `${integer(genes.length)} ${word}`,
    colour,
  }));
  const legend = counts.length > 0 ? counts : [{ label: "no hits", colour: NEUTRAL }];
  const isSelected = new Set(selected?.genes);
  const uncalled = selected?.genes.filter((gene) => !marks.numbers[gene]) ?? [];
  const isCause = kind.y === "within";
  // The fewest are drawn last, or the rest would hide them.
  const layers = called.toSorted((a, b) => b.genes.length - a.genes.length);
  const title = `${cellTypeName(marks.fit, cellType)}: ${kind.name.replace(/^[A-Z][a-z]/, (start) => start.toLowerCase())}`;
  return {
    title: isCause ? kind.name : title,
    description: `${kind.help} ${legend.map(({ label }) => label).join("; ")}.${selected ? ` All but ${selected.label} are faded.` : ""}`,
    legend: [
      ...legend,
      ...(counts.length > 0 ? [{ label: "no call", colour: `${NEUTRAL}${isCause ? "66" : ""}` }] : []),
      ...(uncalled.length > 0 ? [{ label: "selected, no call", colour: "currentColor" }] : []),
      ...(known.length > 0 ? [{ label: "known (ringed)", colour: MARKED }] : []),
    ],
    plot: (width) => {
      const placement = place(cloud, zoom, width);
      const { x, y, height } = placement;
      const rings = known.map(({ gene }) => ({ x: x.pixels[gene], y: y.pixels[gene] }));
      const knownNames = known.slice(0, 3 * NAMED).map(({ gene, label }): [number, string] => [gene, label]);
      const named = marks.named.filter(([gene]) => !selected || isSelected.has(gene));
      const zero = ({ domain: [low, high] }: typeof x) => (isCause && low < 0 && high > 0 ? [0] : []);
      return {
        height,
        ...MARGIN,
        x: { ...CENTRED, label: cloud.x.label, domain: x.domain, range: x.range, ticks: isCause ? 6 : 4 },
        y: { ...CENTRED, label: cloud.y.label, domain: y.domain, range: y.range, ticks: 5, grid: !isCause },
        marks: [
          strips(placement),
          Plot.ruleX(zero(x), { strokeOpacity: 0.25 }),
          Plot.ruleY(zero(y), { strokeOpacity: 0.25 }),
          shape("image", {
            href: placement.backdrop,
            width,
            height,
            opacity: selected ? 0.3 : isCause ? 0.5 : 1,
          }),
          layers.map(({ genes, colour }) => dots(placement, genes, colour, selected ? 0.15 : 1)),
          selected && dots(placement, uncalled, "currentColor"),
          selected &&
            layers.map(({ genes, colour }) =>
              dots(
                placement,
                genes.filter((gene) => isSelected.has(gene)),
                colour,
              ),
            ),
          Plot.dot(rings, { ...IN_PIXELS, stroke: MARKED, r: 4.5 }),
          names(placement, [...knownNames, ...named], marks.numbers),
        ],
      };
    },
  };
}
