/** The worker that holds the data. It loads the WebAssembly module and hands calls to its `Engine`. */
import { expose } from "comlink";
import type { Deferred } from "./deferred";

export type Report = (stage: string | null, done: number) => void;

/** Words in the module's memory: `progress` is the cancel flag and then the done counter; `fault` is set by a crash. */
export type Signals = { progress: Int32Array; fault: Int32Array };

export type Started = { threads: number; signals: Signals | null };

type Engine = Record<string, (...parameters: unknown[]) => unknown> & {
  progressAddress(): number;
  restartProgress(): void;
};

type Module = {
  default(): Promise<{ memory: WebAssembly.Memory }>;
  initThreadPool(threads: number): Promise<void>;
  faultAddress(): number;
  /** Absent if the module was not split. */
  later?: Deferred;
  Engine: new (report: Report) => Engine;
};

/** Messages beside Comlink's, which a busy worker can still send. */
export type Reported = { stage: string | null; done: number };

let engine: Engine;
let memory: WebAssembly.Memory;
let later: Deferred | undefined;

/** `AnalysisError::NeedsGeneMap` in Rust. The table is large and seldom needed, so it is fetched only then. */
const NEEDS_GENE_MAP = "needs the gene map";

function attempt(method: string, parameters: unknown[]): { value: unknown } | { refusal: string } {
  const call = engine[method];
  if (!call) return { refusal: `the engine has no ${method}; reload the page` };
  engine.restartProgress();
  try {
    return { value: call.apply(engine, parameters) };
  } catch (error) {
    if (typeof error === "string") return { refusal: error };
    throw error;
  }
}

const worker = {
  async start(threads: number, reports: MessagePort): Promise<Started> {
    const wasm: Module = await import(new URL("../cellsift.js", import.meta.url).href);
    ({ memory } = await wasm.default());
    later = wasm.later;
    if (crossOriginIsolated) await wasm.initThreadPool(threads);
    engine = new wasm.Engine((stage, done) => reports.postMessage({ stage, done } satisfies Reported));
    if (!crossOriginIsolated) return { threads: 1, signals: null };
    const progress = new Int32Array(memory.buffer, engine.progressAddress(), 2);
    return { threads, signals: { progress, fault: new Int32Array(memory.buffer, wasm.faultAddress(), 1) } };
  },

  /** A refusal comes back as a value; only a crash, after which the module is unusable, is thrown. */
  async call(method: string, parameters: unknown[]): Promise<{ value: unknown } | { refusal: string }> {
    const outcome = attempt(method, parameters);
    if (!("refusal" in outcome) || outcome.refusal !== NEEDS_GENE_MAP) return outcome;
    const table = await fetch(new URL("../data/genes.tsv.gz", import.meta.url)).catch(() => null);
    if (!table?.ok)
      return { refusal: "the table of human gene ids could not be loaded; check the connection" };
    const loaded = attempt("setGeneMap", [new Uint8Array(await table.arrayBuffer())]);
    return "refusal" in loaded ? loaded : attempt(method, parameters);
  },

  prefetch: () => later?.prefetch(),

  memoryInUse: () => memory.buffer.byteLength,
};

export type EngineWorker = typeof worker;

expose(worker);
