/** Saving and opening a project, and knowing whether there is work to lose. */
import { batch, computed, effect, signal } from "@preact/signals";
import { download } from "../../download";
import type { SessionApi } from "../../engine/api";
import { engine } from "../../engine/client";
import { files, inTurn, refreshFiles, refused } from "../../state/files";
import { recipe } from "../../state/recipe";
import { outOfDate, results, truth } from "../../state/results";
import type { ShareApi } from "./api";

export const EXTENSION = ".cellsift";

/** What a project saved now would hold. */
const work = computed(() => ({
  handles: files.value.map(({ file }) => file),
  settings: JSON.stringify([recipe.value, files.value.map(({ choices }) => choices)]),
  results: results.value,
}));

const kept = signal<typeof work.value | null>(null);

export const unsaved = computed(() => {
  const [now, then] = [work.value, kept.value];
  if (now.handles.length === 0) return false;
  if (!then || now.settings !== then.settings) return true;
  const sameFiles = now.handles.every((file, position) => file === then.handles[position]);
  return !sameFiles || (now.results !== null && now.results !== then.results && !truth.value);
});

// A simulated study, and its results, can be had again in one click.
effect(() => {
  if (truth.value) kept.value = work.peek();
});

effect(() => {
  if (!unsaved.value) return;
  const ask = (event: Event) => event.preventDefault();
  addEventListener("beforeunload", ask);
  return () => removeEventListener("beforeunload", ask);
});

export async function saveProject() {
  const saving = work.value;
  // A run's own recipe names the method and reference that the form leaves to defaults, which may change.
  const settings = results.value && !outOfDate.value ? results.value.recipe : recipe.value;
  if (!settings) return;
  download(`project${EXTENSION}`, await engine<ShareApi>("Saving the project").projectFile(settings));
  kept.value = saving;
}

/** Says whether it was opened. One that cannot be changes nothing. */
export async function openProject(project: File): Promise<boolean> {
  if (unsaved.value && !confirm("Replace your unsaved work with this project?")) return false;
  await inTurn(async () => {
    const [settings, inputs] = await engine<ShareApi>(`Opening ${project.name}`).openProject(project);
    batch(() => {
      files.value = [];
      refused.value = [];
      results.value = null;
      truth.value = null;
    });
    await refreshFiles(inputs);
    const summary = await engine<SessionApi>().runSummary();
    batch(() => {
      recipe.value = settings;
      results.value = summary && { ...summary, settings: JSON.stringify(summary.recipe) };
      kept.value = work.value;
    });
  });
  return true;
}
