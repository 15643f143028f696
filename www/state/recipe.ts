/** The settings of the analysis. */
import { signal } from "@preact/signals";
import type { SessionApi } from "../engine/api";
import { engine } from "../engine/client";
import type { Catalogue } from "../generated/Catalogue";
import type { DataRecipe } from "../generated/DataRecipe";
import type { DesignRecipe } from "../generated/DesignRecipe";
import type { EstimationRecipe } from "../generated/EstimationRecipe";
import type { Method } from "../generated/Method";
import type { Recipe } from "../generated/Recipe";
import type { Role } from "../generated/Role";
import { attempt } from "./problem";

/** Both are null until the worker has started. */
export const catalogue = signal<Catalogue | null>(null);
export const recipe = signal<Recipe | null>(null);

/** Starts the worker. Whatever is asked of it later waits for this. */
export const started = attempt(async () => {
  catalogue.value = await engine<SessionApi>().catalogue();
  recipe.value = catalogue.value.recipe;
});

export const methodEntry = (method: Method) => catalogue.value?.methods.find(({ id }) => id === method);
export const methodName = (method: Method) => methodEntry(method)?.name ?? method;

export function edit(change: (current: Recipe) => Partial<Recipe>) {
  if (recipe.value) recipe.value = { ...recipe.value, ...change(recipe.value) };
}

export const editData = (change: Partial<DataRecipe>) =>
  edit(({ data }) => ({ data: { ...data, ...change } }));
export const editDesign = (change: Partial<DesignRecipe>) =>
  edit(({ design }) => ({ design: { ...design, ...change } }));
export const editEstimation = (change: Partial<EstimationRecipe>) =>
  edit(({ estimation }) => ({ estimation: { ...estimation, ...change } }));

/** Forgets the choices that were about a file which has been replaced: applied to the new one, they could mislead. */
export function forgetChoicesAbout(role: Role) {
  const fresh = catalogue.value?.recipe;
  if (!fresh) return;
  const {
    kind,
    scale,
    dropped_samples,
    assigned_groups,
    column_types,
    renamed_levels,
    merged_cell_types,
    dropped_cell_types,
    add_other,
  } = fresh.data;
  if (role === "expression") {
    editData({ kind, scale, dropped_samples, assigned_groups });
  } else if (role === "samples") {
    editData({ column_types, renamed_levels, assigned_groups });
    editDesign(fresh.design);
    editEstimation({ purity_column: null });
  } else if (role !== "gene_sets") {
    editData({ merged_cell_types, dropped_cell_types, add_other });
    edit(({ estimation }) => ({
      estimation: {
        ...estimation,
        cells: fresh.estimation.cells,
        options: { ...estimation.options, estimator: null },
      },
    }));
  }
}
