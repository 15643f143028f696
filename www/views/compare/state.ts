/** What the three tabs keep while another is shown. */
import { computed, effect, signal } from "@preact/signals";
import { engine } from "../../engine/client";
import { useQuery } from "../../engine/useQuery";
import { number } from "../../format";
import type { Method } from "../../generated/Method";
import type { MethodChecks } from "../../generated/MethodChecks";
import type { PathwayQuestion } from "../../generated/PathwayQuestion";
import type { PathwaySummary } from "../../generated/PathwaySummary";
import type { Scope } from "../../generated/Scope";
import { results } from "../../state/results";
import { comparison, thresholds } from "../../state/selection";

export const compare = engine();

/** The cell type in which methods are compared; null for all. */
export const cellType = signal<number | null>(null);
export const byTopLists = signal(false);
/** How many methods make a consensus; null for more than half. */
export const chosenLeast = signal<number | null>(null);
export const chosenPair = signal<[Method, Method] | null>(null);

export const scope = computed<Scope>(() => ({
  comparison: comparison.value,
  cellType: cellType.value,
  thresholds: thresholds.value,
  top: byTopLists.value,
}));

export const leastOf = (methods: number) => chosenLeast.value ?? Math.floor(methods / 2) + 1;

export type TestedPathways = {
  summary: PathwaySummary;
  question: PathwayQuestion;
  collection: File | string;
  /** What was tested, for headings. */
  subject: string;
};

export const pathways = signal<TestedPathways | null>(null);
/** The index of a row of the pathways; null for the first. */
export const openedSet = signal<number | null>(null);
export const checks = signal<MethodChecks | null>(null);
export const pathwayProblem = signal<string | null>(null);
export const checkProblem = signal<string | null>(null);

effect(() => {
  void results.value;
  const aboutOneRun = [
    cellType,
    chosenLeast,
    chosenPair,
    pathways,
    openedSet,
    checks,
    pathwayProblem,
    checkProblem,
  ];
  for (const kept of aboutOneRun) kept.value = null;
});

/** The methods of the chosen comparison; undefined until they are known. */
export function useFits() {
  const [run, position] = [results.value, comparison.value];
  const { value } = useQuery(
    async () => ({ run, fits: run ? await compare.fitFacts(position) : undefined }),
    [run, position],
  );
  return value?.run === run ? value.fits : undefined;
}

export const fdrText = (fdr: number) => `an FDR of ${number(100 * fdr)}%`;

/** What counts as a call, to end a sentence. */
export function ruleText({ top, thresholds: { fdr, foldChange, difference } }: Scope): string {
  if (top) return `among each method's top 5%`;
  return `at ${fdrText(fdr)}${foldChange > 0 ? ` and a log2 fold change of at least ${number(foldChange)}` : ""}${difference > 0 ? ` and a difference of at least ${number(difference)}` : ""}`;
}
