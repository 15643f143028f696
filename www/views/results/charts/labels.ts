/** Where the names of genes go in a scatter plot, so that they hide no hit and no other name. */
import { MARGIN, type Placement } from "./placement";

/** The side of a square of the grid of what is taken, half a line's height, and half a letter's width. */
const [SQUARE, HALF_LINE, HALF_LETTER] = [3, 7, 3.6];
/** The gaps that are tried between a dot and its name. Beyond the first, a line joins them. */
const GAPS = [7, 16, 28, 44, 64];
const WAYS = [0, 6, 1, 5, 11, 7, 2, 4, 10, 8, 3, 9].map((hour) => (-hour * Math.PI) / 6);

/** Marks the squares under a name, which no line may cross. */
const NAME = 2;

type Label = { text: string; x: number; y: number; leader: string };

/** A name for which there is no room is left out. Genes whose `numbers` are not zero are hits. */
export function placeLabels(
  { x, y, width, height }: Placement,
  wanted: [gene: number, label: string][],
  numbers: Uint8Array,
): Label[] {
  const columns = Math.ceil(width / SQUARE);
  const taken = new Uint8Array(columns * Math.ceil(height / SQUARE));
  const square = (left: number, top: number) =>
    Math.floor(top / SQUARE) * columns + Math.floor(left / SQUARE);
  const dotOf = (gene: number) => [x.pixels[gene] as number, y.pixels[gene] as number] as const;
  for (let gene = 0; gene < numbers.length; gene++) if (numbers[gene]) taken[square(...dotOf(gene))] = 1;
  for (const [gene] of wanted) taken[square(...dotOf(gene))] = 1;

  /** The squares under a name, with room for a dot's radius; null if it would leave the frame. */
  function under(left: number, top: number, half: number) {
    const isInside =
      left - half > MARGIN.marginLeft &&
      left + half < width &&
      top > HALF_LINE &&
      top + HALF_LINE < height - MARGIN.marginBottom;
    if (!isInside) return null;
    const squares = [];
    for (let row = top - HALF_LINE; row < top + HALF_LINE + SQUARE / 2; row += SQUARE)
      for (let column = left - half - 1; column < left + half + SQUARE; column += SQUARE)
        squares.push(square(column, row));
    return squares;
  }

  function placeOne(gene: number, text: string): Label[] {
    const [[left, top], half] = [dotOf(gene), HALF_LETTER * text.length];
    for (const gap of GAPS)
      for (const way of WAYS) {
        const [across, down] = [Math.cos(way), Math.sin(way)];
        const end = { x: left + gap * across, y: top + gap * down };
        const side = Math.abs(across) < 0.1 ? 0 : Math.sign(across);
        const spot = { x: end.x + side * half, y: end.y + HALF_LINE * down };
        const squares = under(spot.x, spot.y, half);
        if (!squares || squares.some((at) => taken[at])) continue;
        const steps = Array.from({ length: gap / SQUARE }, (_, step) => step * SQUARE);
        const crossed = steps.map((step) => square(left + step * across, top + step * down));
        if (crossed.some((at) => taken[at] === NAME)) continue;
        for (const at of crossed) taken[at] = 1;
        for (const at of squares) taken[at] = NAME;
        const line = `M${left.toFixed(1)} ${top.toFixed(1)}L${end.x.toFixed(1)} ${end.y.toFixed(1)}`;
        return [{ text, ...spot, leader: gap === GAPS[0] ? "" : line }];
      }
    return [];
  }
  return [...new Map(wanted)].flatMap(([gene, text]) => placeOne(gene, text));
}
