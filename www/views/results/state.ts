/** The choices that only these views share. */
import { effect, signal } from "@preact/signals";
import type { RowFilter } from "../../generated/RowFilter";
import { results } from "../../state/results";
import { comparison, method } from "../../state/selection";
import { viewSignal } from "../../state/view";

export const EVERY_ROW: RowFilter = { search: "", cell_type: null, kind: "all", genes: null, ranges: [] };

/** What the table shows. A box drawn on a plot sets `cell_type` and `ranges`. */
export const filter = signal(EVERY_ROW);
/** The pasted list of known genes. */
export const knownText = viewSignal("known_genes", "");

export function narrow(change: Partial<RowFilter>) {
  filter.value = { ...filter.peek(), ...change };
}

// A box belongs to the plot that it was drawn on, and methods can differ in their cell types.
effect(() => {
  void [comparison.value, method.value];
  narrow({ cell_type: null, ranges: [] });
});

effect(() => {
  if (results.value) filter.value = EVERY_ROW;
});
