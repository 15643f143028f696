/** The choices that only these views share. */
import { effect, signal } from "@preact/signals";
import { results } from "../../state/results";
import { comparison, method, selectedGenes } from "../../state/selection";
import { viewSignal } from "../../state/view";

/** The names that the tables are searched for. */
export const search = signal("");
/** The cell type whose rows a method's table shows. A box drawn on its plot sets it. */
export const shownCellType = signal<number | null>(null);
/** The pasted list of known genes. */
export const knownText = viewSignal("known_genes", "");

// Methods can differ in their cell types.
effect(() => {
  void [comparison.value, method.value];
  shownCellType.value = null;
});

effect(() => {
  if (!selectedGenes.value) shownCellType.value = null;
});

effect(() => {
  if (results.value) search.value = "";
});
