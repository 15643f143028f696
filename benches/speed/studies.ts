/** The benchmark's inputs, made once under target/bench. */
import { execFileSync } from "node:child_process";
import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { workbook } from "./workbook";

const TARGET = process.env.CARGO_TARGET_DIR ?? "target";
export const PROGRAM = resolve(TARGET, "release/cellsift");
export const SCRATCH = resolve(TARGET, "bench");

export type Study = {
  bulk: string;
  samples: string;
  proportions?: string;
  signature?: string;
  cells?: string[];
  labels?: string;
};

function made(name: string, make: (folder: string) => void): string {
  const [folder, partial] = [join(SCRATCH, name), join(SCRATCH, "partial")];
  if (existsSync(folder)) return folder;
  rmSync(partial, { recursive: true, force: true });
  mkdirSync(partial, { recursive: true });
  make(partial);
  renameSync(partial, folder);
  return folder;
}

export const studyIn = (folder: string) => ({
  bulk: join(folder, "bulk.tsv"),
  samples: join(folder, "samples.tsv"),
  proportions: join(folder, "proportions.tsv"),
});

export const simulated = (...flags: string[]) =>
  studyIn(
    made(`simulated${flags.join("")}`, (folder) =>
      execFileSync(PROGRAM, ["simulate", ...flags, "--out", folder]),
    ),
  );

function writeLines(path: string, header: string, count: number, line: (index: number) => string) {
  const file = openSync(path, "w");
  writeSync(file, `${header}\n`);
  for (let index = 0; index < count; index++) writeSync(file, `${line(index)}\n`);
  closeSync(file);
}

const range = <T>(length: number, value: (index: number) => T) =>
  Array.from({ length }, (_, index) => value(index));

function uniforms(seed: number) {
  let state = seed;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

/** Beyond so many genes the rows repeat, as drawing them would take longer than what is timed. */
const DISTINCT = 100_000;

export type Shape = { genes: number; samples: number; types: number; methylation?: boolean };

/** Shapes that the simulators do not draw. One change in twenty, uniform noise, and a signature of the first 1,000 genes. */
export function mixture({ genes, samples, types, methylation }: Shape) {
  const folder = made(`mixture-${genes}-${samples}-${types}${methylation ? "-beta" : ""}`, (out) => {
    const draw = uniforms(1);
    const level = () => (methylation ? 0.1 + 0.6 * draw() : Math.exp(2 + 5 * draw()));
    const [ids, names] = [range(samples, (i) => `S${i}`), range(types, (k) => `T${k}`)];
    const weights = range(samples, () => range(types, () => 0.1 - Math.log(draw())));
    const shares = weights.map((row) => row.map((weight) => weight / row.reduce((a, b) => a + b)));
    const signature: string[] = [];
    const drawn: string[] = [];
    writeLines(
      join(out, "samples.tsv"),
      "sample\tgroup\tage\tpair\tsite",
      samples,
      (i) =>
        `S${i}\t${i % 2 ? "case" : "control"}\t${20 + Math.floor(60 * draw())}\tP${i >> 1}\tL${Math.floor(200 * draw())}`,
    );
    writeLines(join(out, "proportions.tsv"), ["sample", ...names].join("\t"), samples, (i) =>
      [ids[i], ...(shares[i] ?? [])].join("\t"),
    );
    writeLines(join(out, "bulk.tsv"), ["gene", ...ids].join("\t"), genes, (gene) => {
      if (gene >= DISTINCT) return `G${gene}${drawn[gene % DISTINCT]}`;
      const control = range(types, level);
      const profiles = [
        control,
        control.map((value) => (draw() < 0.05 ? value * (methylation ? 1.25 : 2.5) : value)),
      ];
      if (gene < 1000) signature.push([`G${gene}`, ...control].join("\t"));
      let line = "";
      shares.forEach((row, i) => {
        const mean = row.reduce((sum, share, k) => sum + share * (profiles[i % 2]?.[k] ?? 0), 0);
        const noise = draw() + draw() - 1;
        line += methylation
          ? `\t0.${Math.round(1e4 * (mean + 0.04 * noise)) + 1e4}`.replace(".1", ".")
          : `\t${Math.max(0, Math.round(mean + noise * (0.3 * mean + 2 * Math.sqrt(mean))))}`;
      });
      drawn.push(Buffer.from(line).toString());
      return `G${gene}${line}`;
    });
    writeFileSync(join(out, "signature.tsv"), `${["gene", ...names].join("\t")}\n${signature.join("\n")}\n`);
  });
  return { ...studyIn(folder), signature: join(folder, "signature.tsv") };
}

/** A Matrix Market reference of ten subjects that follows a signature, with 100 of its genes seen in each cell. */
export function singleCells(signature: string, cells: number) {
  const folder = made(`cells-${cells}`, (out) => {
    const [header = [], ...rows] = readFileSync(signature, "utf8")
      .trimEnd()
      .split("\n")
      .map((line) => line.split("\t"));
    const [draw, types, seen] = [uniforms(2), header.length - 1, 100];
    writeFileSync(join(out, "features.tsv"), rows.map(([gene]) => `${gene}\n`).join(""));
    writeFileSync(join(out, "barcodes.tsv"), range(cells, (cell) => `C${cell}\n`).join(""));
    writeLines(
      join(out, "labels.tsv"),
      "cell\tcell_type\tsubject",
      cells,
      (cell) => `C${cell}\tT${cell % types}\tD${Math.floor((10 * cell) / cells)}`,
    );
    writeLines(
      join(out, "matrix.mtx"),
      `%%MatrixMarket matrix coordinate integer general\n${rows.length} ${cells} ${cells * seen}`,
      cells,
      (cell) =>
        range(seen, (slot) => {
          const gene = Math.floor(((slot + draw()) * rows.length) / seen);
          return `${gene + 1} ${cell + 1} ${Math.ceil((Number(rows[gene]?.[1 + (cell % types)]) * draw()) / 10)}`;
        }).join("\n"),
    );
  });
  return {
    cells: ["matrix.mtx", "barcodes.tsv", "features.tsv"].map((name) => join(folder, name)),
    labels: join(folder, "labels.tsv"),
  };
}

const annotation = (line: number) =>
  line === 0 ? "\tChr\tStart\tEnd\tStrand\tLength\t" : "\tchr1\t100\t900\t+\t801\t";

export const FORMATS: Record<string, (text: string) => string | Buffer> = {
  "bulk.tsv.gz": (text) => gzipSync(text),
  "quoted.csv": (text) => text.replace(/[A-Za-z]\w*/g, '"$&"').replaceAll("\t", ","),
  "decimal-comma.csv": (text) => text.replace(/\t(\d+)/g, ";$1,25").replaceAll("\t", ";"),
  "utf-16.txt": (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le"),
  "featureCounts.txt": (text) =>
    `# Program:featureCounts\n${text
      .split("\n")
      .map((line, index) => line.replace("\t", annotation(index)))
      .join("\n")}`,
  "bulk.xlsx": (text) =>
    workbook(
      text
        .trimEnd()
        .split("\n")
        .map((line) => line.split("\t")),
    ),
};

/** The study with its bulk table in one of the `FORMATS`. */
export function rewritten(study: Study, name: string): Study {
  const folder = made(`as-${name}`, (out) =>
    writeFileSync(join(out, name), FORMATS[name]?.(readFileSync(study.bulk, "utf8")) ?? ""),
  );
  return { ...study, bulk: join(folder, name) };
}
