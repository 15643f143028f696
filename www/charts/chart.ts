import * as Plot from "@observablehq/plot";
import type { Swatch } from "./palette";

/** A figure, described once for the screen, for image files and for the report. */
export type Chart = {
  title: string;
  /** What it shows, in a sentence. */
  description: string;
  legend?: Swatch[];
  /** Leave Plot's own titles and legends off: they are not part of its SVG. */
  plot: (width: number) => Plot.PlotOptions;
};

export type Drawn = SVGSVGElement & Plot.Plot;

export function draw(chart: Chart, width: number): Drawn {
  const svg = Plot.plot({ width, className: "plot", ...chart.plot(width), figure: false }) as Drawn;
  // The content security policy forbids inline style sheets; charts.css has these rules.
  svg.querySelector("style")?.remove();
  svg.setAttribute("font-size", "12");
  svg.setAttribute("role", "img");
  svg.setAttribute("aria-label", `${chart.title}. ${chart.description}`);
  for (const group of svg.querySelectorAll("[aria-label]")) {
    group.setAttribute("data-mark", group.getAttribute("aria-label") ?? "");
    group.removeAttribute("aria-label");
  }
  return svg;
}

/** Room for the longest of some tick labels. */
export const labelMargin = (labels: readonly string[]) =>
  16 + 7 * Math.min(22, Math.max(3, ...labels.map(({ length }) => length)));

/** Cuts a label to fit `labelMargin`. */
export const shorten = (label: string) => (label.length > 22 ? `${label.slice(0, 21)}…` : label);
