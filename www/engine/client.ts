/** The page's side of the worker: one call at a time, with progress, Cancel and recovery from a crash. */
import { signal } from "@preact/signals";
import { type Remote, transfer, wrap } from "comlink";
import type { EngineWorker, Reported, Signals, Started } from "./worker";

/** `progress::COMPLETE` in Rust. */
const COMPLETE = 2 ** 30;
/** `Fault::OutOfMemory` in Rust. */
const OUT_OF_MEMORY = 2;
/** A job that has not stopped this long after Cancel is stopped by force. */
const PATIENCE_MS = 700;
/** Each move of the progress bar takes a core from the job for a moment. */
const REDRAW_MS = 250;
const MOST_THREADS = 16;

export class Cancelled extends Error {}

export type Job = { label: string; stage: string; done: number; started: number };

/** The long call that is being worked on. */
export const job = signal<Job | null>(null);
/** Null until the worker has started. */
export const threads = signal<number | null>(null);

type Connection = { worker: Worker; remote: Remote<EngineWorker>; started: Promise<Started> };
/** Calls the engine ahead of everything that is waiting. */
export type DirectCall = (method: string, ...parameters: unknown[]) => Promise<unknown>;

let connection: Connection | null = null;
let queue: Promise<unknown> = Promise.resolve();
let stopCurrent: (() => void) | null = null;
let restore: (call: DirectCall) => Promise<void> = async () => {};

function connect(): Connection {
  // A worker loaded from an address would be free of the page's content security policy; one from a blob inherits it.
  const script = `import ${JSON.stringify(new URL("app/worker.js", document.baseURI).href)};`;
  const worker = new Worker(URL.createObjectURL(new Blob([script], { type: "text/javascript" })), {
    type: "module",
  });
  const remote = wrap<EngineWorker>(worker);
  const { port1: reports, port2 } = new MessageChannel();
  reports.onmessage = ({ data: { stage, done } }: MessageEvent<Reported>) => advance(done, stage);
  const wanted = Number(new URLSearchParams(location.search).get("threads")) || navigator.hardwareConcurrency;
  const started = new Promise<Started>((resolve, reject) => {
    worker.onerror = () => reject(new Error("its program could not be loaded"));
    remote
      .start(Math.min(Math.max(1, Math.floor(wanted)), MOST_THREADS), transfer(port2, [port2]))
      .then(resolve, reject);
  });
  return { worker, remote, started };
}

let lastAdvance = 0;

function advance(done: number, stage: string | null = null) {
  const [current, now] = [job.peek(), performance.now()];
  if (!current || (stage === null && now - lastAdvance < REDRAW_MS)) return;
  lastAdvance = now;
  job.value = { ...current, stage: stage ?? current.stage, done: Math.max(current.done, Math.min(1, done)) };
}

function crash(signals: Signals | null, cause: unknown): Error {
  if (cause instanceof Error && cause.name === "NetworkError")
    return new Error(
      "A part of cellsift could not be loaded. Check the connection and try again; if that fails, reload the page.",
    );
  return new Error(
    signals && Atomics.load(signals.fault, 0) === OUT_OF_MEMORY
      ? "The browser ran out of memory. Your files are still loaded: try fewer methods at once, or use the command line."
      : `The calculation stopped unexpectedly (${cause instanceof Error ? cause.message : "internal error"}), perhaps for lack of memory. Your files are still loaded.`,
  );
}

/** Makes one call, and gives up the worker if it crashes or will not stop. */
async function supervise({ worker, remote, started }: Connection, method: string, parameters: unknown[]) {
  const { signals } = await started;
  let [watch, deadline] = [0, 0];
  if (signals) signals.progress.fill(0);
  const outcome = await new Promise<Awaited<ReturnType<EngineWorker["call"]>>>((resolve, reject) => {
    remote.call(method, parameters).then(resolve, (cause) => reject(crash(signals, cause)));
    stopCurrent = () => {
      if (signals) Atomics.store(signals.progress, 0, 1);
      deadline ||= window.setTimeout(() => reject(new Cancelled()), signals ? PATIENCE_MS : 0);
    };
    // A crash on one of the pool's threads leaves the call waiting for ever, so the fault word is watched too.
    watch = window.setInterval(() => {
      if (!signals) return;
      if (Atomics.load(signals.fault, 0) !== 0) reject(crash(signals, null));
      advance(Atomics.load(signals.progress, 1) / COMPLETE);
    }, 100);
  })
    .catch((error) => {
      worker.terminate();
      connection = null;
      throw error;
    })
    .finally(() => {
      clearInterval(watch);
      clearTimeout(deadline);
      stopCurrent = null;
    });
  if ("value" in outcome) return outcome.value;
  throw outcome.refusal === "cancelled" ? new Cancelled() : new Error(outcome.refusal);
}

async function connected(): Promise<Connection> {
  if (connection) return connection;
  const fresh = connect();
  try {
    threads.value = (await fresh.started).threads;
  } catch (cause) {
    fresh.worker.terminate();
    throw new Error(
      `cellsift could not start (${cause instanceof Error ? cause.message : cause}). It needs a recent Chrome, Edge, Firefox or Safari.`,
    );
  }
  connection = fresh;
  await restore((method, ...parameters) => supervise(fresh, method, parameters));
  return fresh;
}

function enqueue(label: string | null, method: string, parameters: unknown[]): Promise<unknown> {
  const result = queue.then(async () => {
    if (label) job.value = { label, stage: "", done: 0, started: performance.now() };
    try {
      return await supervise(await connected(), method, parameters);
    } finally {
      job.value = null;
    }
  });
  // A replacement for a lost worker is started at once, so that the page learns what was lost.
  queue = result.catch(() => (threads.peek() === null ? null : connected())).catch(() => {});
  return result;
}

type Calls<Api> = {
  [Name in keyof Api]: Api[Name] extends (...parameters: infer P) => infer R
    ? (...parameters: P) => Promise<R>
    : never;
};

/**
 * Typed calls to the methods of the Rust `Engine` that `Api` declares.
 * With a `label`, a slow call shows its progress and can be cancelled.
 */
export function engine<Api>(label: string | null = null): Calls<Api> {
  const call =
    (_: object, method: string) =>
    (...parameters: unknown[]) =>
      enqueue(label, method, parameters);
  return new Proxy({}, { get: call }) as Calls<Api>;
}

export function cancel() {
  stopCurrent?.();
}

/** Says how to bring each new worker up to date. */
export function onNewWorker(handler: typeof restore) {
  restore = handler;
}

/** Fetches the rest of the program now, so that nothing later depends on the connection. */
export function prefetch() {
  connection?.remote.prefetch().catch(() => {});
}

/** The size of the worker's memory in bytes. It never shrinks, so this is also its peak. */
export async function memoryInUse(): Promise<number> {
  return (await connection?.remote.memoryInUse()) ?? 0;
}
