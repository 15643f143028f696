import { useEffect } from "preact/hooks";
import { addFiles } from "../../state/files";
import { attempt } from "../../state/problem";

/** What salmon and kallisto call a sample's counts. Its folder is named after the sample, and holds much else. */
const QUANTIFICATION = /^(quant(\.genes)?\.sf|abundance\.tsv)(\.gz)?$/;

async function entriesOf(folder: FileSystemDirectoryEntry): Promise<FileSystemEntry[]> {
  const [reader, entries] = [folder.createReader(), [] as FileSystemEntry[]];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) =>
      reader.readEntries(resolve, reject),
    );
    if (batch.length === 0) return entries.filter(({ name }) => !name.startsWith("."));
    entries.push(...batch);
  }
}

/** A file inside a folder is named by its path, as several can share a name. */
async function filesIn(entry: FileSystemEntry): Promise<File[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) =>
      (entry as FileSystemFileEntry).file(resolve, reject),
    );
    return [new File([file], entry.fullPath.slice(1))];
  }
  const entries = await entriesOf(entry as FileSystemDirectoryEntry);
  // By gene rather than by transcript, where salmon wrote both.
  const counts = entries
    .filter(({ name }) => QUANTIFICATION.test(name))
    .sort((a, b) => b.name.length - a.name.length);
  return (await Promise.all((counts.length > 0 ? counts.slice(0, 1) : entries).map(filesIn))).flat();
}

/** Takes files and folders dropped anywhere; plain files dropped on a file input go to that input. */
export function useDropsAnywhere() {
  useEffect(() => {
    const allow = (event: DragEvent) => event.dataTransfer?.types.includes("Files") && event.preventDefault();
    function take(event: DragEvent) {
      const dropped = [...(event.dataTransfer?.files ?? [])];
      const entries = [...(event.dataTransfer?.items ?? [])].flatMap((item) => item.webkitGetAsEntry() ?? []);
      const hasFolders = entries.some(({ isDirectory }) => isDirectory);
      const input =
        event.target instanceof HTMLInputElement && event.target.type === "file" ? event.target : null;
      if (dropped.length === 0) return;
      event.preventDefault();
      if (input && !hasFolders) {
        input.files = event.dataTransfer?.files ?? null;
        input.dispatchEvent(new Event("change"));
      } else {
        void attempt(async () =>
          addFiles(hasFolders ? (await Promise.all(entries.map(filesIn))).flat() : dropped),
        );
      }
    }
    const listening = new AbortController();
    document.addEventListener("dragover", allow, { signal: listening.signal });
    document.addEventListener("drop", take, { signal: listening.signal });
    return () => listening.abort();
  }, []);
}
