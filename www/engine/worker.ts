/** The worker that holds the data. It loads the WebAssembly module and hands calls to its engine. */
import { expose } from "comlink";
import type { Calls } from "../generated/Calls";
import type { Refusal } from "../generated/Refusal";
import type { Deferred } from "./deferred";
import { fetchProgram, reserveMemory } from "./program";

/** Words in the module's memory: `progress` is the cancel flag and then the done counter; `fault` is set by a crash. */
export type Signals = { progress: Int32Array; fault: Int32Array };

/** Messages beside Comlink's, which a busy worker can still send. */
export type Reported = { stage: string | null; done: number };

export type Failure = { kind: "download" | "browser" | "threads" | "crash"; detail: string };

/** `signals` is null where memory cannot be shared with the page. */
export type Started = { threads: number; signals: Signals | null } | { failure: Failure };

type Answer = { value: unknown } | { refusal: Refusal };
/** After a crash the module is unusable; `fault` is the word of that name. */
export type Outcome = Answer | { failure: Failure; fault: number };

type Port = Record<string, (...parameters: unknown[]) => Answer> & { progressAddress(): number };

type Module = {
  default(from: { module_or_path: WebAssembly.Module; memory: WebAssembly.Memory }): Promise<unknown>;
  initThreadPool(threads: number): Promise<void>;
  faultAddress(): number;
  /** Absent if the module was not split. */
  later?: Deferred;
  Port: new (report: (stage: string | null, done: number) => void, memory: number) => Port;
};

let port: Port;
let memory: WebAssembly.Memory;
let signals: Signals;
let later: Deferred | undefined;
let lifeline: string | null = null;

const failed = (kind: Failure["kind"], cause: unknown) => ({
  failure: { kind, detail: cause instanceof Error ? cause.message : String(cause) },
});

/** A busy worker reads no messages, but it can tell that the page has revoked an address. */
function heedLifeline() {
  if (!lifeline) return;
  try {
    const request = new XMLHttpRequest();
    request.open("GET", lifeline, false);
    request.send();
  } catch {
    lifeline = null;
    signals.progress[0] = 1;
  }
}

function attempt(name: keyof Calls, parameters: unknown[]): Answer {
  const call = port[name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)];
  if (!call) throw new Error("the page and its program are of different versions; reload the page");
  return call.apply(port, parameters);
}

/** Large tables that the site holds are fetched only when a call turns out to need them. */
async function answer(name: keyof Calls, parameters: unknown[]): Promise<Answer> {
  for (const supplied = new Set<string>(); ; ) {
    const reply = attempt(name, parameters);
    if (!("refusal" in reply) || reply.refusal.kind !== "needs") return reply;
    const { file } = reply.refusal;
    const content = await fetch(new URL(`../data/${file}`, import.meta.url))
      .then((response) => (response.ok ? response.blob() : null))
      .catch(() => null);
    if (!content || supplied.has(file)) return reply;
    supplied.add(file);
    const loaded = attempt("supply", [new File([content], file)]);
    if ("refusal" in loaded) return loaded;
  }
}

const worker = {
  /** With no `threads`, all the work is done on this one. */
  async start(threads: number | null, reports: MessagePort): Promise<Started> {
    const report = (stage: string | null, done: number) =>
      reports.postMessage({ stage, done } satisfies Reported);
    let step: Failure["kind"] = "download";
    try {
      const [wasm, program]: [Module, WebAssembly.Module] = await Promise.all([
        import(new URL("../cellsift.js", import.meta.url).href),
        fetchProgram((stage) => report(stage, 0)),
      ]);
      step = "browser";
      const reserved = reserveMemory();
      memory = reserved.memory;
      await wasm.default({ module_or_path: program, memory });
      later = wasm.later;
      port = new wasm.Port((stage, done) => {
        report(stage, done);
        heedLifeline();
      }, reserved.usable);
      const words = (address: number, length: number) => new Int32Array(memory.buffer, address, length);
      signals = { progress: words(port.progressAddress(), 2), fault: words(wasm.faultAddress(), 1) };
      if (threads === null) return { threads: 1, signals: null };
      step = "threads";
      await wasm.initThreadPool(threads);
      return { threads, signals };
    } catch (cause) {
      return failed(cause instanceof WebAssembly.CompileError ? "browser" : step, cause);
    }
  },

  /** Without shared memory, revoking `address` cancels the call. */
  async call(name: keyof Calls, parameters: unknown[], address: string | null): Promise<Outcome> {
    lifeline = address;
    if (address) signals.progress.fill(0);
    try {
      return await answer(name, parameters);
    } catch (cause) {
      const lacksPart = cause instanceof DOMException && cause.name === "NetworkError";
      return { ...failed(lacksPart ? "download" : "crash", cause), fault: signals.fault[0] ?? 0 };
    }
  },

  prefetch: () => later?.prefetch(),

  memoryInUse: () => memory.buffer.byteLength,
};

export type EngineWorker = typeof worker;

expose(worker);
