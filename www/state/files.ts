/** The loaded files. The page keeps their handles, so that a new worker can read them again. */
import { batch, signal } from "@preact/signals";
import { Cancelled, cancel, engine, Interrupted, job, onNewWorker } from "../engine/client";
import { count, list } from "../format";
import type { Calls } from "../generated/Calls";
import type { FileChoices } from "../generated/FileChoices";
import type { FilePreview } from "../generated/FilePreview";
import type { Role } from "../generated/Role";
import { announce, messageOf, news } from "./problem";
import { catalogue, noteNewExpression, setRecipe } from "./recipe";
import { restoreResults, results, runProblem, truth } from "./results";
import { setView } from "./view";

export type LoadedFile = FilePreview & { file: File };
export type Addition = { file: File; choices: Partial<FileChoices> };
export type Refused = Addition & { message: string };

export const files = signal<LoadedFile[]>([]);
/** The files of the latest addition that could not be read. */
export const refused = signal<Refused[]>([]);
/** How many changes to the files are under way. */
export const changing = signal(0);
/** The credit and guidance of the example that is loaded, if one is. The user's own files replace all of it. */
export const example = signal<{ title: string; note: string; credit: string } | null>(null);

export const filesOf = (role: Role, among = files.value) =>
  among.filter((file) => file.role === role || file.also.includes(role));

/** Work whose outcome other files would make worthless. Any other goes on, and the files wait for it. */
const ABOUT_THE_FILES: (keyof Calls | null)[] = ["run", "checkMethod", "review", "estimatorAgreement"];

let changes: Promise<unknown> = Promise.resolve();
let arrived: Addition[] = [];

/** Makes one change to the files at a time. */
export function inTurn(work: () => Promise<void>): Promise<void> {
  changing.value++;
  const done = changes.then(work).finally(() => changing.value--);
  changes = done.catch(() => {});
  return done;
}

function stopWorkOnOldFiles() {
  const current = job.peek();
  if (!current || !ABOUT_THE_FILES.includes(current.call)) return;
  cancel();
  if (current.call !== "review") announce(`${current.label} was stopped, because the files changed.`);
}

/** Asks the worker what it holds now. `added` are the handles of any files that the page has not seen there yet. */
export async function refreshFiles(added: File[]) {
  const before = files.value;
  const handles = new Map([...before.map(({ file }) => file), ...added].map((file) => [file.name, file]));
  const after = (await engine().previews()).flatMap((preview) => {
    const file = handles.get(preview.name);
    return file ? [{ ...preview, file }] : [];
  });
  const isOther = (role: Role) => {
    const [old, current] = [filesOf(role, before), filesOf(role, after)];
    const stays = ({ file, choices }: LoadedFile) =>
      current.some((other) => other.file === file && other.choices.sheet === choices.sheet);
    return old.length !== current.length || !old.every(stays);
  };
  const hasResults = (await engine().runSummary()) !== null;
  batch(() => {
    files.value = after;
    runProblem.value = null;
    if (results.value && !hasResults) {
      results.value = null;
      announce("The results were of the earlier files, and have been cleared. Your settings are kept.");
    }
    if (isOther("expression") || isOther("samples")) truth.value = null;
  });
  return isOther("expression") && filesOf("expression", after).length > 0;
}

async function read(additions: Addition[]): Promise<File[]> {
  const failures: Refused[] = [];
  for (const { file, choices } of additions) {
    try {
      await engine(`Reading ${file.name}`).addFile(file, choices);
      // A worker that replaces this one before the last file must get the earlier ones too.
      arrived.push({ file, choices });
    } catch (error) {
      if (error instanceof Cancelled) break;
      failures.push({ file, choices, message: messageOf(error) });
    }
  }
  refused.value = failures;
  return arrived.map(({ file }) => file);
}

/** `work` returns the files that it added. */
const change = (work: () => Promise<File[]>) =>
  inTurn(async () => {
    try {
      if (await refreshFiles(await work())) await noteNewExpression();
    } finally {
      arrived = [];
    }
  });

/** Adds files, or reads one again with other choices. One that cannot be read changes nothing. */
export function addFiles(chosen: File[], choices: Partial<FileChoices> = {}) {
  const additions = chosen.map((file) => ({ file, choices }));
  const areSets = choices.role === "gene_sets" || chosen.every(({ name }) => /\.gmt(\.gz)?$/i.test(name));
  const areLoaded = chosen.every((file) => files.value.some((loaded) => loaded.file === file));
  const isStudy = !choices.role || ["expression", "samples", "proportions"].includes(choices.role);
  if (!areSets) stopWorkOnOldFiles();
  return change(async () => {
    if (example.value && isStudy && !areSets && !areLoaded) await forgetStudy();
    const added = await read(additions);
    const replaced = await engine().preferFiles(added.map(({ name }) => name));
    const names = replaced.length > 3 ? count(replaced.length, "file") : list(replaced);
    if (replaced.length > 0) announce(`Replaced ${names} with what you added.`);
    return added;
  });
}

export function removeFiles(names: string[]) {
  stopWorkOnOldFiles();
  return change(async () => {
    for (const name of names) await engine().removeFile(name);
    return [];
  });
}

/** Empties the page, but not the worker. */
export function resetPage() {
  batch(() => {
    for (const emptied of [files, refused, news]) emptied.value = [];
    for (const emptied of [results, truth, example]) emptied.value = null;
    setRecipe(catalogue.value?.recipe ?? null);
    setView();
  });
}

async function forgetStudy() {
  await engine().clear();
  resetPage();
}

/** Starts afresh, with default settings and just these files. */
export function replaceFiles(additions: Addition[]) {
  stopWorkOnOldFiles();
  return change(async () => {
    await forgetStudy();
    return read(additions);
  });
}

onNewWorker(async (ahead) => {
  const add = async ({ file, choices }: Addition) => {
    try {
      await ahead(`Reading ${file.name} again`).addFile(file, choices);
    } catch (error) {
      if (error instanceof Interrupted) return;
      const message = error instanceof Cancelled ? `Reading ${file.name} was cancelled.` : messageOf(error);
      refused.value = [...refused.value, { file, choices, message }];
      files.value = files.value.filter((loaded) => loaded.file !== file);
      arrived = arrived.filter((addition) => addition.file !== file);
      if (results.value) announce(`The results were lost with ${file.name}, which could not be read again.`);
      results.value = null;
    }
  };
  const sets = filesOf("gene_sets");
  for (const loaded of files.value) if (!sets.includes(loaded)) await add(loaded);
  // Results that came from a project replace the files with its own, so whatever is newer comes after them.
  await restoreResults(ahead("Restoring your results"));
  for (const addition of [...sets, ...arrived]) await add(addition);
});
