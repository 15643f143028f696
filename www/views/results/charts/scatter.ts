/** Volcano and MA plots. The mass of genes is an image; hits and names are shapes, and stay so in an SVG file. */
import * as Plot from "@observablehq/plot";
import { type Chart, shorten } from "../../../charts/chart";
import { MARKED, NEUTRAL } from "../../../charts/palette";
import { integer } from "../../../format";
import type { GeneMeasure } from "../../../generated/GeneMeasure";
import type { KnownGene } from "../../../generated/KnownGene";
import { explore, type Fit, selectionOf, showsFolds } from "../api";
import { VERDICTS } from "../words";
import { CENTRED } from "./axes";
import { type Box, type Cloud, HEIGHT, MARGIN, ordered, type Placement, place, type Span } from "./placement";

export type ScatterKind = { name: string; x: GeneMeasure; y: GeneMeasure; help: string };
export type Hits = { verdicts: Uint8Array; named: [gene: number, label: string][] };

const KINDS: ScatterKind[] = [
  { name: "Volcano plot", x: "change", y: "evidence", help: "The higher a gene, the stronger the evidence." },
  { name: "MA plot", x: "level", y: "change", help: "Each gene's change against its mean in the tissue." },
  { name: "Evidence plot", x: "level", y: "evidence", help: "The higher a gene, the stronger the evidence." },
];
const NAMED = 8;

/** The plots that a method's results allow, the most telling first. */
export const scatterKinds = ({ labels }: Fit) =>
  KINDS.filter(({ x, y }) => labels[x] && labels[y]).slice(0, 2);

export async function loadCloud(fit: Fit, cellType: number, kind: ScatterKind): Promise<Cloud> {
  // Shrunken fold changes can all be tiny, and must then look so.
  const twofold: Span | null = fit.sides && showsFolds(fit) ? [-1, 1] : null;
  const least: Record<GeneMeasure, Span | null> = { change: twofold, evidence: [0, 3], level: null };
  async function column(measure: GeneMeasure) {
    const values = await explore.exploreMeasure(selectionOf(fit), cellType, measure);
    const strips = values.includes(Infinity) || values.includes(-Infinity) ? " (strips: mean ≤ 0)" : "";
    return {
      label: fit.labels[measure] + strips,
      values,
      centred: measure === "change",
      least: least[measure],
    };
  }
  const [x, y] = await Promise.all([column(kind.x), column(kind.y)]);
  return { x, y };
}

export async function loadHits(fit: Fit, cellType: number): Promise<Hits> {
  const [verdicts, named] = await Promise.all([
    explore.exploreVerdicts(selectionOf(fit), cellType),
    explore.exploreNamedHits(selectionOf(fit), cellType, NAMED),
  ]);
  return { verdicts, named };
}

function shape(name: string, attributes: Record<string, string | number>): Plot.RenderFunction {
  return () => {
    const node = document.createElementNS("http://www.w3.org/2000/svg", name);
    for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, String(value));
    return node;
  };
}

/** One path of round dots, without those that another would cover. */
function dots({ x, y, width }: Placement, genes: number[], stroke: string) {
  const grain = genes.length > 3000 ? 2 : 1;
  const taken = new Uint8Array(width * HEIGHT);
  let d = "";
  for (const gene of genes) {
    const [left, top] = [x.pixels[gene] as number, y.pixels[gene] as number];
    const at = Math.floor(top / grain) * width + Math.floor(left / grain);
    if (Number.isNaN(at) || taken[at]) continue;
    taken[at] = 1;
    d += `M${left.toFixed(1)} ${top.toFixed(1)}h.01`;
  }
  return d ? shape("path", { d, stroke, "stroke-width": 5, "stroke-linecap": "round", fill: "none" }) : null;
}

function strips({ x, y, width }: Placement) {
  const across = [MARGIN.marginLeft, width - MARGIN.marginRight] as const;
  const along = [MARGIN.marginTop, HEIGHT - MARGIN.marginBottom] as const;
  const boxes = [
    ...x.strips.map((strip) => [ordered(...strip), along] as const),
    ...y.strips.map((strip) => [across, ordered(...strip)] as const),
  ];
  return boxes.map(([[left, right], [top, bottom]]) =>
    shape("path", { d: `M${left} ${top}H${right}V${bottom}H${left}Z`, fill: NEUTRAL, "fill-opacity": 0.18 }),
  );
}

/** Puts each name on whichever side of its dot is free, and leaves it out if none is. */
function names({ x, y, width }: Placement, wanted: Hits["named"]) {
  const placed: { gene: number; text: string; x: number; y: number; half: number }[] = [];
  for (const [gene, label] of wanted) {
    const text = shorten(label);
    const [left, top, half] = [x.pixels[gene] as number, y.pixels[gene] as number, 3.3 * text.length];
    const sides = [
      { x: left + half + 6, y: top },
      { x: left - half - 6, y: top },
      { x: left, y: top - 11 },
    ];
    const free = (left > width / 2 ? sides : [sides[1], sides[0], sides[2]]).find(
      (spot) =>
        spot &&
        spot.x - half > MARGIN.marginLeft &&
        spot.x + half < width &&
        spot.y > 5 &&
        placed.every(
          (other) => Math.abs(other.x - spot.x) > other.half + half + 8 || Math.abs(other.y - spot.y) > 12,
        ),
    );
    if (free && !placed.some((other) => other.gene === gene)) placed.push({ gene, text, half, ...free });
  }
  const halo = { fill: "currentColor", stroke: "var(--plot-background)", strokeWidth: 3 };
  return Plot.text(placed, { ...IN_PIXELS, ...halo, text: "text", fontSize: 11 });
}

const IN_PIXELS = { x: { value: "x", scale: null }, y: { value: "y", scale: null } } as const;

type Scatter = {
  cellType: string;
  kind: ScatterKind;
  cloud: Cloud;
  hits: Hits;
  known: KnownGene[];
  zoom: Box;
};

export function scatterChart({ cellType, kind, cloud, hits, known, zoom }: Scatter): Chart {
  const byVerdict = Object.values(VERDICTS).map((verdict) => ({ ...verdict, genes: [] as number[] }));
  for (let gene = 0; gene < hits.verdicts.length; gene++)
    if (hits.verdicts[gene]) byVerdict[hits.verdicts[gene] as number]?.genes.push(gene);
  const called = byVerdict.filter(({ genes }) => genes.length > 0);
  const counts = called.map(({ genes, word, colour }) => ({
    label: `${integer(genes.length)} ${word}`,
    colour,
  }));
  const legend = counts.length > 0 ? counts : [{ label: "no hits", colour: NEUTRAL }];
  return {
    title: `${cellType}: ${kind.name.replace(/^[A-Z][a-z]/, (start) => start.toLowerCase())}`,
    description: `${kind.help} ${legend.map(({ label }) => label).join(", ")}.`,
    legend: known.length > 0 ? [...legend, { label: "known (ringed)", colour: MARKED }] : legend,
    plot: (width) => {
      const placement = place(cloud, zoom, width);
      const { x, y } = placement;
      const rings = known.map(({ gene }) => ({ x: x.pixels[gene], y: y.pixels[gene] }));
      const knownNames = known.slice(0, 3 * NAMED).map(({ gene, label }): [number, string] => [gene, label]);
      return {
        height: HEIGHT,
        ...MARGIN,
        x: { ...CENTRED, label: cloud.x.label, domain: x.domain, range: x.range, ticks: 4 },
        y: { ...CENTRED, label: cloud.y.label, domain: y.domain, range: y.range, ticks: 5, grid: true },
        marks: [
          strips(placement),
          shape("image", { href: placement.backdrop, width, height: HEIGHT }),
          called.map(({ genes, colour }) => dots(placement, genes, colour)),
          Plot.dot(rings, { ...IN_PIXELS, stroke: MARKED, r: 4.5 }),
          names(placement, [...knownNames, ...hits.named]),
        ],
      };
    },
  };
}
