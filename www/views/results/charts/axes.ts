import { labelMargin, shorten } from "../../../charts/chart";

export const CENTRED = { labelAnchor: "center", labelArrow: false } as const;

/** The options of a plot with one named row for each of `names`. */
export const namedRows = (names: string[], rowHeight: number) => ({
  height: 50 + rowHeight * names.length,
  marginLeft: labelMargin(names),
  marginTop: 8,
  marginBottom: 42,
  y: { domain: names, label: null, tickFormat: shorten, tickSize: 0 },
});
