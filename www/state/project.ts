/** Saving and opening a project, and knowing whether there is work to lose. */
import { batch, computed, effect, signal } from "@preact/signals";
import { download } from "../download";
import { engine } from "../engine/client";
import { example, files, inTurn, refreshFiles, resetPage } from "./files";
import { attempt } from "./problem";
import { history, recipe, setRecipe } from "./recipe";
import { outOfDate, results, setResults } from "./results";
import { whenReviewed } from "./review";
import { setView, view } from "./view";

export const EXTENSION = ".cellsift";

/** What a project saved now would hold. */
const work = computed(() => ({
  handles: files.value.map(({ file }) => file),
  settings: JSON.stringify([recipe.value, files.value.map(({ choices }) => choices)]),
  results: results.value,
  view: JSON.stringify(view.value),
}));

const kept = signal<typeof work.value | null>(null);

/** Whether a project saved now would differ from the last that was saved or opened. */
export const unsaved = computed(() => {
  const [now, then] = [work.value, kept.value];
  if (now.handles.length === 0) return false;
  if (!then || now.settings !== then.settings || now.view !== then.view) return true;
  const sameFiles = now.handles.every((file, position) => file === then.handles[position]);
  return !sameFiles || (now.results !== null && now.results !== then.results);
});

/** An example whose settings are as they came can be had again in one click. */
export const wouldLoseWork = computed(() => unsaved.value && (!example.value || history.value.length > 0));

effect(() => {
  if (!wouldLoseWork.value) return;
  const ask = (event: Event) => event.preventDefault();
  addEventListener("beforeunload", ask);
  return () => removeEventListener("beforeunload", ask);
});

export async function saveProject() {
  await whenReviewed();
  const saving = work.value;
  // A run's own recipe names the method and reference that the form leaves to defaults, which may change.
  const settings = results.value && !outOfDate.value ? results.value.recipe : recipe.value;
  if (!settings) return;
  download(`project${EXTENSION}`, await engine("Saving the project").projectFile(settings, saving.view));
  kept.value = saving;
}

const openers: (() => Promise<unknown>)[] = [];

/** For a view that must make something again from what a project says of it. */
export function onProjectOpened(opener: () => Promise<unknown>) {
  openers.push(opener);
}

/** Says whether it was opened. One that cannot be changes nothing. */
export async function openProject(project: File): Promise<boolean> {
  if (wouldLoseWork.value && !confirm("Replace your unsaved work with this project?")) return false;
  await inTurn(async () => {
    const [settings, shown, inputs] = await engine(`Opening ${project.name}`).openProject(project);
    resetPage();
    await refreshFiles(inputs);
    const summary = await engine().runSummary();
    batch(() => {
      setRecipe(settings);
      if (summary) setResults(summary, JSON.stringify(summary.recipe), (again) => again.openProject(project));
    });
    // Only now, as new results clear some parts of the view.
    setView(JSON.parse(shown));
  });
  await whenReviewed();
  kept.value = work.value;
  if (results.value) for (const opener of openers) void attempt(opener);
  return true;
}
