/** The worker that holds the data. It loads the WebAssembly module and hands calls to its `Engine`. */
import { expose } from "comlink";

export type Report = (stage: string | null, done: number) => void;

/** Words in the module's memory: `progress` is the cancel flag and then the done counter; `fault` is set by a crash. */
export type Signals = { progress: Int32Array; fault: Int32Array };

export type Started = { threads: number; signals: Signals | null };

type Engine = Record<string, (...parameters: unknown[]) => unknown> & { progressAddress(): number; restartProgress(): void };

type Module = {
  default(): Promise<{ memory: WebAssembly.Memory }>;
  initThreadPool(threads: number): Promise<void>;
  faultAddress(): number;
  Engine: new (report: Report) => Engine;
};

/** Messages beside Comlink's, which a busy worker can still send. */
export type Reported = { stage: string | null; done: number };

let engine: Engine;
let memory: WebAssembly.Memory;

const worker = {
  async start(threads: number, reports: MessagePort): Promise<Started> {
    const wasm: Module = await import(new URL("../cellsift.js", import.meta.url).href);
    ({ memory } = await wasm.default());
    if (crossOriginIsolated) await wasm.initThreadPool(threads);
    engine = new wasm.Engine((stage, done) => reports.postMessage({ stage, done } satisfies Reported));
    if (!crossOriginIsolated) return { threads: 1, signals: null };
    const progress = new Int32Array(memory.buffer, engine.progressAddress(), 2);
    return { threads, signals: { progress, fault: new Int32Array(memory.buffer, wasm.faultAddress(), 1) } };
  },

  /** A refusal comes back as a value; only a crash, after which the module is unusable, is thrown. */
  call(method: string, parameters: unknown[]): { value: unknown } | { refusal: string } {
    engine.restartProgress();
    try {
      return { value: engine[method]?.(...parameters) };
    } catch (error) {
      if (typeof error === "string") return { refusal: error };
      throw error;
    }
  },

  memoryInUse: () => memory.buffer.byteLength,
};

export type EngineWorker = typeof worker;

expose(worker);
