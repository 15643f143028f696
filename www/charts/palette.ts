/** Colours that read on light and dark, and that people with colour-blindness can tell apart. Ink is `currentColor`. */

/** Okabe and Ito's colours, then Paul Tol's. */
const CATEGORIES = [
  "#0072b2",
  "#e69f00",
  "#009e73",
  "#cc79a7",
  "#56b4e9",
  "#d55e00",
  "#c9b800",
  "#7a6fbe",
  "#8c6d31",
  "#44aa99",
  "#aa4499",
  "#999933",
];

export const UP = "#d55e00";
export const DOWN = "#1f83c3";
export const NEUTRAL = "#98a2ad";
export const MARKED = "#009e73";

export const category = (index: number) => CATEGORIES[index % CATEGORIES.length] ?? NEUTRAL;

export type Swatch = { label: string; colour: string };

export const swatches = (labels: readonly string[]): Swatch[] =>
  labels.map((label, index) => ({ label, colour: category(index) }));

/** The Plot colour scale that a legend describes. */
export const colourScale = (legend: Swatch[]) => ({
  type: "categorical" as const,
  domain: legend.map(({ label }) => label),
  range: legend.map(({ colour }) => colour),
});
