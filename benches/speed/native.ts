/** Timings outside the browser: the command line, and R. */
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Case } from "./cases";
import { PROGRAM, SCRATCH, type Study } from "./studies";

/** `bytes` is the peak memory and `serial` the share of the work that one thread did alone, where they can be measured. */
export type Measure = { seconds: number; bytes?: number; serial?: number };

const GNU_TIME = "/usr/bin/time";
const flag = (name: string, ...values: (string | undefined)[]) =>
  values[0] ? [`--${name}`, ...(values as string[])] : [];

export function timeCommand(
  { study, method, step, published, covariates, subject, estimator, drop, flags = [] }: Case,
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
    ...flags,
  ];
  rmSync(out, { recursive: true, force: true });
  const started = performance.now();
  const measured = process.platform === "linux" && existsSync(GNU_TIME);
  const { status, stderr } = spawnSync(
    measured ? GNU_TIME : PROGRAM,
    measured ? ["--format=%M %U %S", PROGRAM, ...command] : command,
    { encoding: "utf8" },
  );
  const whole = (performance.now() - started) / 1000;
  if (status !== 0) throw new Error(stderr);
  const { seconds } = JSON.parse(readFileSync(join(out, "run.json"), "utf8"));
  // The record is written before the profiles, so their time is what its steps leave over.
  const profiles = Object.values<number>(seconds).reduce((rest, spent) => rest - spent, whole);
  const timed = { seconds: { ...seconds, profiles, whole }[step ?? method?.toLowerCase() ?? "whole"] };
  if (!measured) return timed;
  const [kilobytes = 0, user = 0, system = 0] =
    stderr.trim().split("\n").at(-1)?.split(" ").map(Number) ?? [];
  // Of two threads, one is idle for as long as the other works alone.
  const serial = threads === 2 && step === "whole" ? (2 * whole) / (user + system) - 1 : undefined;
  return { ...timed, bytes: 1024 * kilobytes, serial };
}

const VOOM = `
  suppressMessages(library(edgeR))
  read <- function(n) read.delim(commandArgs(TRUE)[n], row.names = 1)
  counts <- as.matrix(read(1)); design <- model.matrix(~ read(2)$group)
  cat(system.time(eBayes(lmFit(voom(calcNormFactors(DGEList(counts)), design), design)))[["elapsed"]])`;

/** Seconds of computation on one thread; undefined without R and its edgeR. */
export function timeVoom({ bulk, samples }: Study): number | undefined {
  const { status, stdout } = spawnSync("Rscript", ["-", bulk, samples], {
    input: VOOM,
    env: { ...process.env, OPENBLAS_NUM_THREADS: "1" },
    encoding: "utf8",
  });
  return status === 0 ? Number(stdout) : undefined;
}
