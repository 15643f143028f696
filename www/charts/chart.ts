import * as Plot from "@observablehq/plot";
import type { Swatch } from "./palette";

/** A figure, described once for the screen, for image files and for the report. */
export type Chart = {
  title: string;
  /** What it shows, in a sentence. */
  description: string;
  legend?: Swatch[];
  /** The key of a continuous scale of colours, evenly spaced from `low` to `high`. */
  ramp?: { label: string; low: string; high: string; colours: string[] };
  /** The method, comparison and thresholds, for a saved file. Without it, a figure takes that of the view it is in. */
  provenance?: string;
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

/** The width of a letter of the charts' text, erring on the wide side. */
export const LETTER = 7;
/** A longer label takes two lines. */
const ONE_LINE = 22;

/** Breaks a text at spaces into lines of at most `letters`, where its words allow. */
export function lines(text: string, letters: number): string[] {
  return text.match(new RegExp(`\\S.{0,${Math.max(1, Math.floor(letters) - 1)}}(?=\\s|$)|\\S+`, "g")) ?? [];
}

/** A whole label on one line, or if it is long, on two that are as even as its words allow. */
export function shorten(label: string): string {
  const distance = (at: number) => Math.abs(at - label.length / 2);
  const breaks = [...label.matchAll(/[ _+/-](?=.)/g)].map(({ index }) => index + 1);
  const [at] = breaks.sort((a, b) => distance(a) - distance(b));
  return label.length <= ONE_LINE || !at ? label : `${label.slice(0, at).trimEnd()}\n${label.slice(at)}`;
}

/** Room for the longest of some tick labels. */
export const labelMargin = (labels: readonly string[]) =>
  16 +
  LETTER * Math.max(3, ...labels.flatMap((label) => shorten(label).split("\n")).map(({ length }) => length));
