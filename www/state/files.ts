/** The loaded files. The page keeps their handles, so that a new worker can read them again. */
import { batch, signal } from "@preact/signals";
import type { SessionApi } from "../engine/api";
import { Cancelled, cancel, engine, onNewWorker } from "../engine/client";
import type { FileChoices } from "../generated/FileChoices";
import type { FilePreview } from "../generated/FilePreview";
import type { Role } from "../generated/Role";
import { sentence } from "./problem";
import { catalogue, forgetChoicesAbout, recipe, started } from "./recipe";
import { refreshResults, results, truth } from "./results";

export type LoadedFile = FilePreview & { file: File };
export type Refused = { file: File; choices: Partial<FileChoices>; message: string };

export const files = signal<LoadedFile[]>([]);
/** The files of the latest addition that could not be read. */
export const refused = signal<Refused[]>([]);
/** How many changes to the files are under way. */
export const changing = signal(0);

export const filesOf = (role: Role, among = files.value) => among.filter((file) => file.role === role);

const session = engine<SessionApi>();
let changes: Promise<unknown> = started;

/** Makes one change to the files at a time, stopping any work on the old ones. */
export function inTurn(work: () => Promise<void>): Promise<void> {
  if (changing.value++ === 0 && files.value.length > 0) cancel();
  const done = changes.then(work).finally(() => changing.value--);
  changes = done.catch(() => {});
  return done;
}

const change = (work: () => Promise<File[]>) => inTurn(async () => refreshFiles(await work()));

/** Asks the worker what it holds now. `added` are the handles of any files that the page has not seen there yet. */
export async function refreshFiles(added: File[]) {
  const before = files.value;
  const handles = new Map([...before.map(({ file }) => file), ...added].map((file) => [file.name, file]));
  const after = (await session.previews()).flatMap((preview) => {
    const file = handles.get(preview.name);
    return file ? [{ ...preview, file }] : [];
  });
  await refreshResults();
  batch(() => {
    files.value = after;
    for (const role of new Set([...before, ...after].flatMap(({ role }) => role ?? []))) {
      const [old, current] = [filesOf(role, before), filesOf(role, after)];
      const same = ({ file, choices }: LoadedFile) =>
        current.some((other) => other.file === file && other.choices.sheet === choices.sheet);
      if (old.length === current.length && old.every(same)) continue;
      forgetChoicesAbout(role);
      if (role === "expression" || role === "samples") truth.value = null;
    }
  });
}

export type Addition = { file: File; choices: Partial<FileChoices> };

async function read(additions: Addition[]): Promise<File[]> {
  const [added, failures]: [File[], Refused[]] = [[], []];
  for (const { file, choices } of additions) {
    try {
      await engine<SessionApi>(`Reading ${file.name}`).addFile(file, choices);
      added.push(file);
    } catch (error) {
      if (error instanceof Cancelled) break;
      failures.push({
        file,
        choices,
        message: sentence(error instanceof Error ? error.message : String(error)),
      });
    }
    // A worker that replaces this one before the last file must get the earlier ones too.
    arrived = additions.filter((addition) => added.includes(addition.file));
  }
  arrived = [];
  refused.value = failures;
  return added;
}

let arrived: Addition[] = [];

/** Adds files, or reads one again with other choices. One that cannot be read changes nothing. */
export const addFiles = (chosen: File[], choices: Partial<FileChoices> = {}) =>
  change(() => read(chosen.map((file) => ({ file, choices }))));

export const removeFiles = (names: string[]) =>
  change(async () => {
    for (const name of names) await session.removeFile(name);
    return [];
  });

/** Starts afresh, with default settings and just these files. */
export const replaceFiles = (additions: Addition[]) =>
  change(async () => {
    await session.clear();
    batch(() => {
      files.value = [];
      results.value = null;
      recipe.value = catalogue.value?.recipe ?? null;
    });
    return read(additions);
  });

onNewWorker(async (call) => {
  results.value = null;
  const lost: Refused[] = [];
  for (const { file, choices } of [...files.value, ...arrived]) {
    await call("addFile", file, choices).catch((error: Error) =>
      lost.push({ file, choices, message: sentence(error.message) }),
    );
  }
  if (lost.length === 0) return;
  refused.value = lost;
  files.value = files.value.filter(({ file }) => !lost.some((other) => other.file === file));
});
