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

/** A `radius` makes it the key of a size. */
export type Swatch = { label: string; colour: string; radius?: number };

export const swatches = (labels: readonly string[]): Swatch[] =>
  labels.map((label, index) => ({ label, colour: category(index) }));

let cellTypes: string[] = [];

/** Gives the study's cell types their colours, in this order. Any other takes the next when it is first drawn. */
export function colourCellTypes(names: string[]) {
  cellTypes = [...new Set(names)];
}

/** The same in every figure, whichever other cell types it shows. */
export function cellTypeColour(name: string): string {
  if (!cellTypes.includes(name)) cellTypes.push(name);
  return category(cellTypes.indexOf(name));
}

/** The colours of places, in order. A cell type has its own, and a set of them one that no other place has. */
export function placeColours(places: string[], reserved: string): Map<string, string> {
  const taken = [reserved, ...places.filter((place) => cellTypes.includes(place)).map(cellTypeColour)];
  // Those that no cell type has come first.
  const spare = CATEGORIES.map((_, at) => category(at + cellTypes.length)).filter(
    (colour) => !taken.includes(colour),
  );
  return new Map(
    places.map((place) => [
      place,
      cellTypes.includes(place) ? cellTypeColour(place) : (spare.shift() ?? NEUTRAL),
    ]),
  );
}

export const cellTypeSwatches = (names: readonly string[]): Swatch[] =>
  names.map((label) => ({ label, colour: cellTypeColour(label) }));

/** The Plot colour scale that a legend describes. */
export const colourScale = (legend: Swatch[]) => ({
  type: "categorical" as const,
  domain: legend.map(({ label }) => label),
  range: legend.map(({ colour }) => colour),
});
