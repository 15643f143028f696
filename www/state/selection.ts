/** What every view of the results is showing. */
import { computed, effect, signal } from "@preact/signals";
import { list, number } from "../format";
import type { Method } from "../generated/Method";
import type { Thresholds } from "../generated/Thresholds";
import { catalogue, methodName } from "./recipe";
import { results } from "./results";
import { viewSignal } from "./view";

export type { Thresholds };

/** A position among the run's comparisons. */
export const comparison = viewSignal("comparison", 0);
/** One of the run's methods. */
export const method = viewSignal<Method>("method", "sift");
export const thresholds = viewSignal<Thresholds>("thresholds", { fdr: 0.05, foldChange: 0, difference: 0 });
/** The gene whose own view is open, as a position in the outcome's `GeneList`. */
export const openedGene = signal<number | null>(null);

/** Genes that were picked in any plot, pathway or programme. Every view marks them, and the tables list them. */
export type SelectedGenes = { label: string; genes: number[] };
export const selectedGenes = signal<SelectedGenes | null>(null);

export function openGene(gene: number) {
  openedGene.value = gene;
}

// Choices that a new run can still serve are kept, so that two runs are easy to compare.
effect(() => {
  const { comparisons = [], recipe } = results.value ?? {};
  if (comparison.peek() >= comparisons.length) comparison.value = 0;
  if (recipe?.methods[0] && !recipe.methods.includes(method.peek())) method.value = recipe.methods[0];
  openedGene.value = null;
  selectedGenes.value = null;
});

/** What is shown, in words, for whatever is saved from it. */
export const provenance = computed(() => {
  const { comparisons = [], recipe } = results.value ?? {};
  const { fdr, foldChange, difference } = thresholds.value;
  const adjusted = recipe?.design.covariates.map(({ column }) => column) ?? [];
  return [
    recipe?.methods.includes(method.value) && methodName(method.value),
    `${comparisons[comparison.value]}${adjusted.length > 0 ? `, adjusted for ${list(adjusted)}` : ""}`,
    `FDR below ${number(100 * fdr)}%`,
    foldChange > 0 && `log2 fold change of at least ${number(foldChange)}`,
    difference > 0 && `difference of at least ${number(difference)}`,
    `cellsift ${catalogue.value?.version}`,
  ]
    .filter(Boolean)
    .join("; ");
});
