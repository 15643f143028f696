/** What simulations are modelled on: a built-in tissue, or the user's own study or cells. */
import { computed, signal } from "@preact/signals";
import { engine } from "../../engine/client";
import { useQuery } from "../../engine/useQuery";
import type { BenchmarkPlan } from "../../generated/BenchmarkPlan";
import type { CellChoices } from "../../generated/CellChoices";
import type { LabCatalogue } from "../../generated/LabCatalogue";
import type { Population } from "../../generated/Population";
import type { Scenario } from "../../generated/Scenario";
import { files, filesOf } from "../../state/files";
import { recipe } from "../../state/recipe";
import { review } from "../../state/review";

export type SourceKind = "tissue" | "study" | "cells";

export type Source = {
  /** The scenario that settings are changes to. */
  base: Scenario;
  population: Population | null;
  cells: CellChoices | null;
  /** For a study, every suitable method on a simulation like it. */
  contest: BenchmarkPlan | null;
};

export const available = computed<Record<SourceKind, boolean>>(() => ({
  tissue: true,
  study: Boolean(review.value?.study && review.value.cell_types),
  cells: filesOf("cells").length > 0,
}));

export const wantedKind = signal<SourceKind>("tissue");
export const sourceKind = computed(() => (available.value[wantedKind.value] ? wantedKind.value : "tissue"));

export const baseline = ({ scenarios }: LabCatalogue) => scenarios[0]?.[1] as Scenario;

/** Undefined while a study is being fitted, or if it cannot be. */
export function useSource(lab: LabCatalogue, kind: SourceKind): { source?: Source; error?: string } {
  const [current, loaded] = [recipe.value, files.value];
  const { value: fit, error } = useQuery(async () => {
    if (kind !== "study" || !current) return null;
    return { current, loaded, found: await engine("Fitting a simulation").fitStudy(current) };
  }, [kind, current, loaded]);
  if (kind !== "study") {
    const cells = kind === "cells" ? (current?.estimation.cells ?? null) : null;
    return { source: { base: baseline(lab), population: null, cells, contest: null } };
  }
  if (!fit || fit.current !== current || fit.loaded !== loaded) return { error };
  const [{ scenario, population }, contest] = fit.found;
  return { source: { base: scenario, population, cells: null, contest } };
}

/** The Simulate form's changes. Each source has its own, so that nothing measured on a study gets into a link. */
export const changes = signal<Record<SourceKind, Partial<Scenario>>>({ tissue: {}, study: {}, cells: {} });

export const SCENARIO_NAMES: Record<string, string> = {
  base: "Baseline",
  small: "Small study",
  weak: "Weak changes",
  same: "Same cell mix",
  shared: "Shared changes",
  brain: "Brain",
  gut: "Gut",
  noisy: "Rough proportions",
  depth: "Uneven depth",
  null: "No changes",
  scadie: "SCADIE’s simulation",
  three_groups: "Three groups",
  repeated: "Repeated measures",
};
