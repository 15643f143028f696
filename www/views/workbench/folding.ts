/** The settings fold away while there are results to give the screen to. */
import { computed, effect, signal } from "@preact/signals";
import { refused } from "../../state/files";
import { results, running } from "../../state/results";

const wantsSettings = signal(false);

export const canFold = computed(() => results.value !== null || running.value);
export const folded = computed(() => canFold.value && !wantsSettings.value);

export function fold() {
  wantsSettings.value = false;
  scrollTo(0, 0);
}

/** Unfolds the settings, and brings the element with this id into view. */
export function unfold(id = "settings") {
  wantsSettings.value = true;
  requestAnimationFrame(() => {
    const part = document.getElementById(id);
    part?.querySelector(":scope > details")?.setAttribute("open", "");
    part?.scrollIntoView();
  });
}

// The next results, from wherever they come, get the screen.
effect(() => {
  if (!canFold.value) wantsSettings.value = false;
});

effect(() => {
  if (refused.value.some(({ choices }) => choices.role !== "gene_sets") && folded.peek()) unfold("data");
});
