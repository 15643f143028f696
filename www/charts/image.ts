/** Charts as files: dark ink on white, with title, keys and provenance, whatever the page's theme. */
import { type Chart, draw, LETTER, lines } from "./chart";
import { withResolution } from "./png";

const PADDING = 12;
const LINE = 20;
/** At this scale the charts' 12-pixel text prints at 7 points, which journals accept. */
const PIXELS_A_MILLIMETRE = 4.85;
const SCREEN_DPI = 96;

/** `millimetres` is the printed width; without it a file is as wide as the figure is on the screen. */
export type ImageSize = { millimetres: number | null; dpi: number };

function element(name: string, attributes: Record<string, string | number>, ...children: (Node | string)[]) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, String(value));
  node.append(...children);
  return node;
}

/** The drawing at a width in pixels, of which it takes no more than it needs unless told to `fill` it. */
function compose(chart: Chart, room: number, fill = false) {
  const plot = draw(chart, room - 2 * PADDING);
  const needed = Math.max(Number(plot.getAttribute("width")), 360) + 2 * PADDING;
  const width = Math.max(
    Number(plot.getAttribute("width")) + 2 * PADDING,
    fill ? room : Math.min(room, needed),
  );
  const parts: Element[] = [];
  let [x, y] = [width, PADDING];
  function write(text: string, size: number, style: Record<string, string | number>) {
    for (const line of lines(text, (width - 2 * PADDING) / (0.56 * size))) {
      y += size + 3;
      parts.push(element("text", { x: PADDING, y: y - 3, "font-size": size, ...style }, line));
    }
  }
  /** The left edge of room for a key, on this line or the next. */
  function place(room: number) {
    if (x + room > width) [x, y] = [PADDING, y + LINE];
    x += room;
    return x - room;
  }

  write(chart.title, 14, { "font-weight": 600 });
  for (const { label, colour, radius = 5 } of chart.legend ?? []) {
    const left = place(2 * radius + 18 + LETTER * label.length);
    parts.push(
      element("circle", { cx: left + radius, cy: y - 4, r: radius, fill: colour }),
      element("text", { x: left + 2 * radius + 4, y }, label),
    );
  }
  if (chart.ramp) {
    const { label, low, high, colours } = chart.ramp;
    const [lead, BAR] = [LETTER * (label.length + low.length + 2), 90];
    const left = place(lead + BAR + 18 + LETTER * high.length) + lead;
    const stops = colours.map((colour, step) =>
      element("stop", { offset: step / (colours.length - 1), "stop-color": colour }),
    );
    parts.push(
      element("linearGradient", { id: "ramp" }, ...stops),
      element("text", { x: left - lead, y }, `${label}:`),
      element("text", { x: left - 4, y, "text-anchor": "end" }, low),
      element("rect", { x: left, y: y - 10, width: BAR, height: 11, fill: "url(#ramp)", stroke: "#98a2ad" }),
      element("text", { x: left + BAR + 4, y }, high),
    );
  }
  parts.push(element("g", { transform: `translate(${PADDING} ${y + PADDING})` }, plot));
  plot.setAttribute("overflow", "visible");
  plot.removeAttribute("font-family");
  y += Number(plot.getAttribute("height")) + PADDING + 4;
  if (chart.provenance) write(chart.provenance, 11, { fill: "#53606d" });

  const height = y + PADDING;
  const ink = {
    color: "#17212b",
    fill: "currentColor",
    "font-family": "Helvetica, Arial, sans-serif",
    "font-size": 12,
  };
  const paper = element("rect", { width, height, fill: "#fff" });
  const svg = element("svg", { width, height, viewBox: `0 0 ${width} ${height}`, ...ink }, paper, ...parts);
  return { svg, width, height };
}

const serialised = (svg: Element) =>
  new XMLSerializer().serializeToString(svg).replaceAll('="var(--plot-background)"', '="#fff"');

export const svgText = (chart: Chart, width: number) => serialised(compose(chart, width).svg);

function sized(chart: Chart, onScreen: number, { millimetres }: ImageSize) {
  const room = millimetres ? Math.round(millimetres * PIXELS_A_MILLIMETRE) : onScreen + 2 * PADDING;
  const drawing = compose(chart, room, millimetres !== null);
  return { ...drawing, inches: millimetres ? millimetres / 25.4 : drawing.width / SCREEN_DPI };
}

const asFile = (svg: Element) => new Blob([serialised(svg)], { type: "image/svg+xml" });

export function svgFile(chart: Chart, onScreen: number, size: ImageSize): Blob {
  const { svg, width, height } = sized(chart, onScreen, size);
  if (size.millimetres) {
    svg.setAttribute("width", `${size.millimetres}mm`);
    svg.setAttribute("height", `${((size.millimetres * height) / width).toFixed(1)}mm`);
  }
  return asFile(svg);
}

export async function pngFile(chart: Chart, onScreen: number, size: ImageSize): Promise<Blob> {
  const { svg, width, height, inches } = sized(chart, onScreen, size);
  const across = Math.round(inches * size.dpi);
  const canvas = new OffscreenCanvas(across, Math.round((across * height) / width));
  // Some browsers draw an SVG at its own size and then stretch it.
  svg.setAttribute("width", String(canvas.width));
  svg.setAttribute("height", String(canvas.height));
  const image = Object.assign(new Image(), { src: URL.createObjectURL(asFile(svg)) });
  await image.decode();
  canvas.getContext("2d")?.drawImage(image, 0, 0);
  URL.revokeObjectURL(image.src);
  return withResolution(await canvas.convertToBlob(), size.dpi);
}
