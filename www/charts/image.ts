/** Charts as files: dark ink on white, with title and legend, whatever the page's theme. */
import { type Chart, draw } from "./chart";

const PADDING = 12;
const LINE = 20;

function element(name: string, attributes: Record<string, string | number>, ...children: (Node | string)[]) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, String(value));
  node.append(...children);
  return node;
}

export function svgText(chart: Chart, plotWidth = 640): string {
  const plot = draw(chart, plotWidth);
  const width = Math.max(Number(plot.getAttribute("width")), 8 * chart.title.length) + 2 * PADDING;
  const parts = [
    element("text", { x: PADDING, y: PADDING + 12, "font-size": 14, "font-weight": 600 }, chart.title),
  ];
  let [x, y] = [width, PADDING + 12];
  for (const { label, colour } of chart.legend ?? []) {
    const room = 28 + 7 * label.length;
    if (x + room > width) [x, y] = [PADDING, y + LINE];
    parts.push(
      element("circle", { cx: x + 5, cy: y - 4, r: 5, fill: colour }),
      element("text", { x: x + 14, y }, label),
    );
    x += room;
  }
  parts.push(element("g", { transform: `translate(${PADDING} ${y + PADDING})` }, plot));
  plot.setAttribute("overflow", "visible");
  const height = y + Number(plot.getAttribute("height")) + 2 * PADDING;
  const ink = {
    color: "#17212b",
    fill: "currentColor",
    "font-family": "Helvetica, Arial, sans-serif",
    "font-size": 12,
  };
  plot.removeAttribute("font-family");
  const paper = element("rect", { width, height, fill: "#fff" });
  const svg = element("svg", { width, height, viewBox: `0 0 ${width} ${height}`, ...ink }, paper, ...parts);
  return new XMLSerializer().serializeToString(svg).replaceAll('="var(--plot-background)"', '="#fff"');
}

export const svgFile = (chart: Chart, width?: number) =>
  new Blob([svgText(chart, width)], { type: "image/svg+xml" });

export async function pngFile(chart: Chart, width?: number): Promise<Blob> {
  const PRINT_SCALE = 3;
  const image = Object.assign(new Image(), { src: URL.createObjectURL(svgFile(chart, width)) });
  await image.decode();
  const canvas = new OffscreenCanvas(image.width * PRINT_SCALE, image.height * PRINT_SCALE);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return canvas.convertToBlob();
}
