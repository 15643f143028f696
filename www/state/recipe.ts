/** The settings of the analysis. Their rules are in Rust: `src/analysis/edit.rs` and `settle.rs`. */
import { batch, signal } from "@preact/signals";
import { engine, onNewWorker } from "../engine/client";
import { list } from "../format";
import type { Catalogue } from "../generated/Catalogue";
import type { DataRecipe } from "../generated/DataRecipe";
import type { DesignRecipe } from "../generated/DesignRecipe";
import type { Edit } from "../generated/Edit";
import type { EstimationRecipe } from "../generated/EstimationRecipe";
import type { Method } from "../generated/Method";
import type { Recipe } from "../generated/Recipe";
import type { Remedy } from "../generated/Remedy";
import { announce, attempt } from "./problem";

/** These three are null until a worker has started. */
export const catalogue = signal<Catalogue | null>(null);
/** Every choice that has been made, even those that name something which the loaded files lack. */
export const chosen = signal<Recipe | null>(null);
/** What the controls show and a run uses: as much of `chosen` as the files allow, and any edits on their way to it. */
export const recipe = signal<Recipe | null>(null);

/** How many edits wait for the worker. */
export const editing = signal(0);
/** What each edit replaced. Its `chosen` is known once the edits before it have been made. */
export const history = signal<{ shown: Recipe | null; chosen: Recipe | null }[]>([]);

onNewWorker(async (ahead) => {
  if (catalogue.peek()) return;
  const found = await attempt(() => ahead().catalogue());
  if (!found) return;
  catalogue.value = found;
  setRecipe(found.recipe);
});

export const startProblem = signal<string | null>(null);
/** Starts the worker. Any other call would, too. */
export const start = () => attempt(() => engine().previews(), startProblem);

export const methodEntry = (method: Method) => catalogue.value?.methods.find(({ id }) => id === method);
export const methodName = (method: Method) => methodEntry(method)?.name ?? method;

/** Takes the settings of another study, to which no earlier edit applies. */
export function setRecipe(settings: Recipe | null) {
  batch(() => {
    chosen.value = settings;
    recipe.value = settings;
    history.value = [];
  });
}

let edits: Promise<unknown> = Promise.resolve();

/** Edits are made one at a time, each to the recipe that the last left. */
function inOrder(change: (current: Recipe) => Promise<Recipe | null> | Recipe | null) {
  editing.value++;
  edits = edits.then(async () => {
    const current = chosen.peek();
    const changed = current && (await attempt(async () => change(current)));
    batch(() => {
      if (changed && chosen.peek() === current) chosen.value = changed;
      editing.value--;
    });
  });
  return edits;
}

async function edited(current: Recipe, edit: Edit) {
  const { recipe, dropped } = await engine().edited(current, edit);
  if (dropped.length > 0) announce(`No longer assumed: ${list(dropped)}.`);
  return recipe;
}

function undoable(shown: Recipe | null, change: Parameters<typeof inOrder>[0]) {
  const before: (typeof history.value)[number] = { shown: recipe.peek(), chosen: null };
  batch(() => {
    history.value = [...history.peek(), before];
    recipe.value = shown;
    void inOrder((current) => {
      before.chosen = current;
      return change(current);
    });
  });
}

/** Shown at once, even while the worker is busy. */
export function edit(change: (current: Recipe) => Partial<Recipe>) {
  const from = recipe.peek();
  const to = from && { ...from, ...change(from) };
  if (!from || !to || JSON.stringify(from) === JSON.stringify(to)) return;
  undoable(to, (current) => edited(current, { form: { from, to } }));
}

export const editData = (change: Partial<DataRecipe>) =>
  edit(({ data }) => ({ data: { ...data, ...change } }));
export const editDesign = (change: Partial<DesignRecipe>) =>
  edit(({ design }) => ({ design: { ...design, ...change } }));
export const editEstimation = (change: Partial<EstimationRecipe>) =>
  edit(({ estimation }) => ({ estimation: { ...estimation, ...change } }));

export const applyRemedy = (remedy: Remedy) =>
  undoable(recipe.peek(), (current) => edited(current, { remedy }));

/** Gives up the choices that are set aside, so that they do not return with what they name. */
export function forgetSetAside() {
  const shown = recipe.peek();
  undoable(shown, () => shown);
}

export function undo() {
  const before = history.peek().at(-1);
  if (!before) return;
  batch(() => {
    history.value = history.peek().slice(0, -1);
    recipe.value = before.shown;
    void inOrder(() => before.chosen);
  });
}

/** Undoing stops here, or it could bring back what was said of the old table's values. */
export function noteNewExpression() {
  history.value = [];
  return inOrder((current) => edited(current, "new_expression"));
}
