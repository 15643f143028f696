/** The settings in a few words each. */
import { bytes, count, duration, list } from "../../format";
import type { Recipe } from "../../generated/Recipe";
import type { Review } from "../../generated/Review";
import { sentence } from "../../state/problem";
import { methodName } from "../../state/recipe";
import { tissueTitle } from "../cell-types/Origin";

/** Estimates below these are not worth reading. */
const NOTABLE = { seconds: 3, bytes: 1e9 };

/** `id` is the element that has the controls. */
export type Part = { id: string; label: string; text: string; isCaution?: boolean };

export function summary(
  { data, cell_types, origin, study, group, findings }: Review,
  recipe: Recipe,
): Part[] {
  const { within, covariates, subject, interaction } = recipe.design;
  const design = [
    group && (study?.reference ? `${group}, against ${study.reference}` : group),
    interaction && `by ${interaction}`,
    within && `only ${within.column} ${within.level}`,
    covariates.length > 0 && `adjusted for ${list(covariates.map(({ column }) => column))}`,
    subject && `paired by ${subject}`,
  ];
  const types = cell_types?.proportions.columns.length;
  const tissue = tissueTitle(origin?.tissue);
  const source = tissue ? `of ${tissue}` : cell_types?.estimated ? "estimated" : "given";
  const size = data && count(study?.samples ?? data.samples.length, "sample");
  const blocking = findings.filter(({ severity }) => severity === "blocks").length;
  const found = blocking > 0 ? count(blocking, "problem") : count(findings.length, "caution");
  const methods = list((study?.chosen ?? recipe.methods).map(methodName)) || (study ? "Tissue test" : "");
  return [
    { id: "data", label: "Data", text: size ?? "" },
    {
      id: "cell-types",
      label: "Cell types",
      text: types ? `${types}, ${source}` : origin ? "none" : "",
    },
    { id: "design", label: "Comparison", text: design.filter(Boolean).join("; ") },
    { id: "methods", label: "Method", text: `${methods}${recipe.as_published ? ", as published" : ""}` },
    ...(findings.length > 0 ? [{ id: "findings", label: "Study check", text: found, isCaution: true }] : []),
  ];
}

/** What Run would do, or why it cannot. */
export function plan({ data, study }: Partial<Review>): string {
  if (!study)
    return data ? "Something in the settings needs your attention first." : "The data are not ready.";
  if (study.problem) return sentence(study.problem);
  const { seconds = 0, bytes: memory = 0 } = study.cost ?? {};
  const needs = [
    seconds > NOTABLE.seconds && duration(seconds),
    memory > NOTABLE.bytes && `${bytes(memory)} of memory`,
  ].filter((need) => need !== false);
  const work = `${count(study.genes, "gene")} in ${count(study.samples, "sample")}`;
  const methods = list(study.chosen.map(methodName)) || "The tissue test";
  return `${methods} on ${work}${needs.length > 0 ? `; roughly ${list(needs)}` : ""}.`;
}
