/** Where each gene of a scatter plot lies, in pixels. Drawing, hovering and brushing all go by this. */
import { NEUTRAL } from "../../../charts/palette";

export type Span = [low: number, high: number];
export type Box = { x: Span; y: Span };
/** `least` is what the axis shows however little the values spread; a `centred` one is even about zero. */
export type Column = { label: string; values: Float32Array; centred: boolean; least: Span | null };
export type Cloud = { x: Column; y: Column; height: number };

export const MARGIN = { marginTop: 8, marginRight: 8, marginBottom: 40, marginLeft: 62 };
export const EVERYTHING: Box = { x: [-Infinity, Infinity], y: [-Infinity, Infinity] };
/** The width of the strip at each end that holds infinite values, and the gap beside it. */
const [STRIP, GAP] = [14, 7];

export type Axis = {
  domain: Span;
  range: Span;
  /** The pixels of each strip. */
  strips: Span[];
  /** NaN for a gene that is not shown. */
  pixels: Float32Array;
  valueAt: (pixel: number) => number;
};

function extent({ values, centred, least }: Column): { span: Span; infinite: boolean } {
  let [low, high] = least ?? [Infinity, -Infinity];
  let infinite = false;
  for (let gene = 0; gene < values.length; gene++) {
    const value = values[gene] as number;
    if (Math.abs(value) === Infinity) infinite = true;
    else {
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  if (low > high) [low, high] = [0, 0];
  const reach = Math.max(-low, high) || 1;
  return { span: centred ? [-reach, reach] : [low, low < high ? high : low + 1], infinite };
}

function axis(column: Column, [from, to]: Span, [start, end]: Span): Axis {
  const { span, infinite } = extent(column);
  const sliver = 1e-6 * (span[1] - span[0]);
  const low = Math.min(Math.max(from, span[0]), span[1] - sliver);
  const high = Math.max(Math.min(to, span[1]), low + sliver);
  const way = Math.sign(end - start);
  const [below, above] = [infinite && from === -Infinity, infinite && to === Infinity];
  const [first, last] = [start + way * (below ? STRIP : 0), end - way * (above ? STRIP : 0)];
  const range: Span = [first + way * GAP, last - way * GAP];
  const slope = (range[1] - range[0]) / (high - low);
  const pixels = new Float32Array(column.values.length).fill(Number.NaN);
  for (let gene = 0; gene < pixels.length; gene++) {
    const value = column.values[gene] as number;
    const depth = way * (3 + (STRIP - 6) * ((gene * 0.618034) % 1));
    if (value >= low && value <= high) pixels[gene] = range[0] + slope * (value - low);
    else if (below && value === -Infinity) pixels[gene] = start + depth;
    else if (above && value === Infinity) pixels[gene] = end - depth;
  }
  const strips: Span[] = [];
  if (below) strips.push([start, first]);
  if (above) strips.push([last, end]);
  const valueAt = (pixel: number) => {
    if (below && way * (pixel - first) < 0) return -Infinity;
    if (above && way * (pixel - last) > 0) return Infinity;
    return low + (pixel - range[0]) / slope;
  };
  return { domain: [low, high], range, strips, pixels, valueAt };
}

/** Every gene as a grey dot, in one image. Genes that share a pixel are stamped once, so any number is quick. */
function backdrop(x: Float32Array, y: Float32Array, plotWidth: number, plotHeight: number): string {
  const [SCALE, RADIUS] = [2, 3];
  const [width, height] = [SCALE * plotWidth, SCALE * plotHeight];
  const image = new ImageData(width, height);
  const colour = [1, 3, 5].map((at) => Number.parseInt(NEUTRAL.slice(at, at + 2), 16));
  new Uint32Array(image.data.buffer).fill(new Uint32Array(Uint8Array.of(...colour, 0).buffer)[0] ?? 0);
  const disc: number[] = [];
  for (let row = -RADIUS; row <= RADIUS; row++)
    for (let column = -RADIUS; column <= RADIUS; column++)
      if (Math.hypot(row, column) <= RADIUS + 0.3) disc.push(4 * (row * width + column) + 3);
  const [stamped, { data }] = [new Uint8Array(width * height), image];
  for (let gene = 0; gene < x.length; gene++) {
    const at = Math.round(SCALE * (y[gene] as number)) * width + Math.round(SCALE * (x[gene] as number));
    if (Number.isNaN(at) || stamped[at]) continue;
    stamped[at] = 1;
    for (const offset of disc) data[4 * at + offset] = Math.min(210, (data[4 * at + offset] as number) + 150);
  }
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d", { willReadFrequently: true })?.putImageData(image, 0, 0);
  return canvas.toDataURL();
}

export type Placement = { zoom: Box; width: number; height: number; x: Axis; y: Axis; backdrop: string };

/** Moving a threshold redraws only the hits. */
const latest = new WeakMap<Cloud, Placement>();

export function place(cloud: Cloud, zoom: Box, width: number): Placement {
  const kept = latest.get(cloud);
  if (kept?.zoom === zoom && kept.width === width) return kept;
  const x = axis(cloud.x, zoom.x, [MARGIN.marginLeft, width - MARGIN.marginRight]);
  const y = axis(cloud.y, zoom.y, [cloud.height - MARGIN.marginBottom, MARGIN.marginTop]);
  const placement = {
    zoom,
    width,
    height: cloud.height,
    x,
    y,
    backdrop: backdrop(x.pixels, y.pixels, width, cloud.height),
  };
  latest.set(cloud, placement);
  return placement;
}

export type Point = { x: number; y: number };

export function nearestGene({ x, y }: Placement, point: Point, reach: number): number | null {
  let [nearest, least] = [-1, reach ** 2];
  for (let gene = 0; gene < x.pixels.length; gene++) {
    const distance =
      ((x.pixels[gene] as number) - point.x) ** 2 + ((y.pixels[gene] as number) - point.y) ** 2;
    if (distance < least) [nearest, least] = [gene, distance];
  }
  return nearest < 0 ? null : nearest;
}

export const ordered = (a: number, b: number): Span => [Math.min(a, b), Math.max(a, b)];

/** The genes inside a box, whose ends are included and may be infinite. */
export function genesIn({ x, y }: Cloud, { x: [left, right], y: [low, high] }: Box): number[] {
  const genes = [];
  for (let gene = 0; gene < x.values.length; gene++) {
    const [across, up] = [x.values[gene] as number, y.values[gene] as number];
    if (across >= left && across <= right && up >= low && up <= high) genes.push(gene);
  }
  return genes;
}
