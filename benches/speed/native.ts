/** Timings outside the browser: the command line, the bare matrix product and R. */
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Case } from "./cases";
import { PROGRAM, SCRATCH, type Study } from "./studies";

/** `bytes` is the peak memory, where it can be measured. */
export type Measure = { seconds: number; bytes?: number };

const GNU_TIME = "/usr/bin/time";
const flag = (name: string, ...values: (string | undefined)[]) =>
  values[0] ? [`--${name}`, ...(values as string[])] : [];

export function timeCommand(
  { study, method, step, published, covariates, subject, estimator, drop }: Case,
  threads: number,
): Measure {
  const { bulk, samples, proportions, signature, cells = [], labels } = study();
  const out = join(SCRATCH, "out");
  const given = {
    bulk,
    samples,
    proportions,
    signature,
    "cell-labels": labels,
    group: "group",
    method,
    covariates: covariates?.join(),
    subject,
    estimator,
    "drop-cell-type": drop,
    threads: String(threads),
    out,
  };
  const command = [
    "run",
    ...Object.entries(given).flatMap(([name, value]) => flag(name, value)),
    ...flag("cells", ...cells),
    ...(published ? ["--as-published"] : []),
    ...(step === "profiles" ? ["--profiles"] : []),
  ];
  const started = performance.now();
  const measured = process.platform === "linux" && existsSync(GNU_TIME);
  const { status, stderr } = spawnSync(
    measured ? GNU_TIME : PROGRAM,
    measured ? ["--format=%M", PROGRAM, ...command] : command,
    { encoding: "utf8" },
  );
  if (status !== 0) throw new Error(stderr);
  const { seconds } = JSON.parse(readFileSync(join(out, "run.json"), "utf8"));
  // The record is written before the profiles, so their time is what its steps leave over.
  seconds.profiles = Object.values<number>(seconds).reduce(
    (rest, spent) => rest - spent,
    (performance.now() - started) / 1000,
  );
  return {
    seconds: seconds[step ?? method.toLowerCase()],
    bytes: measured ? 1024 * Number(stderr.trim().split("\n").at(-1)) : undefined,
  };
}

export const timeProduct = (threads: number) =>
  Number(
    execFileSync("cargo", ["bench", "--quiet", "--bench", "product"], {
      env: { ...process.env, RAYON_NUM_THREADS: String(threads) },
      encoding: "utf8",
    }),
  );

const DESEQ2 = `
  suppressMessages(library(DESeq2))
  read <- function(n) read.delim(commandArgs(TRUE)[n], row.names = 1)
  counts <- as.matrix(read(1)); sheet <- read(2); shares <- as.matrix(read(3))
  design <- cbind(shares, shares * (sheet$group == "case")); colnames(design) <- make.unique(colnames(design))
  cat(system.time({
    fit <- DESeq(DESeqDataSetFromMatrix(counts, sheet, design), quiet = TRUE)
    for (name in tail(resultsNames(fit), ncol(shares))) results(fit, name = name, independentFiltering = FALSE)
  })[["elapsed"]])`;

/** Seconds of computation on one thread; undefined without R and its DESeq2. */
export function timeDeseq2({ bulk, samples, proportions = "" }: Study): number | undefined {
  const { status, stdout } = spawnSync("Rscript", ["-", bulk, samples, proportions], {
    input: DESEQ2,
    env: { ...process.env, OPENBLAS_NUM_THREADS: "1" },
    encoding: "utf8",
  });
  return status === 0 ? Number(stdout) : undefined;
}
