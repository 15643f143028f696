/** Variants of the reference studies' tables, as files for one test. */
import { readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { gunzipSync } from "node:zlib";
import type { Page } from "playwright-core";
import { scratchFolder } from "./harness";

export type Cells = string[][];

export const cellsOf = (path: string): Cells =>
  gunzipSync(readFileSync(path))
    .toString()
    .trimEnd()
    .split("\n")
    .map((line) => line.split("\t"));

export const text = (cells: Cells, separator = "\t", end = "\n") =>
  cells.map((row) => row.join(separator) + end).join("");

export function saved(name: string, content: string | Buffer): string {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content);
  return path;
}

/** A copy of a gzipped table under `name`, with each row changed. The header is row 0. */
export const variant = (path: string, name: string, change = (row: string[], _line: number) => row) =>
  saved(name, text(cellsOf(path).map(change)));

/** Drops files on the page itself, and on no slot. */
export function drop(page: Page, ...paths: string[]) {
  const files = paths.map((path) => [basename(path), readFileSync(path).toString("base64")]);
  return page.evaluate((files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, bytes] of files)
      dataTransfer.items.add(new File([Uint8Array.from(atob(bytes), (byte) => byte.charCodeAt(0))], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }, files);
}
