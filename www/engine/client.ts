/** The page's side of the worker: one call at a time, with progress, Cancel and recovery from a crash. */
import { signal } from "@preact/signals";
import type { Calls } from "../generated/Calls";
import { Connection } from "./connection";
import type { Reported } from "./worker";

export { Cancelled } from "./connection";

/** Each move of the progress bar takes a core from the job for a moment. */
const REDRAW_MS = 250;

export type Engine = {
  [Name in keyof Calls]: (...parameters: Parameters<Calls[Name]>) => Promise<ReturnType<Calls[Name]>>;
};
type Send = (name: keyof Calls, parameters: unknown[]) => Promise<unknown>;

/** `call` is null while a worker is being started. */
export type Job = { call: keyof Calls | null; label: string; stage: string; done: number; started: number };

/** The long call that is being worked on. */
export const job = signal<Job | null>(null);
/** Null until a worker has started. */
export const threads = signal<number | null>(null);

/** Brings a new worker up to date, by calls that go ahead of all that are waiting. It must not throw. */
type Restorer = (ahead: (label?: string) => Engine) => Promise<void>;

const restorers: Restorer[] = [];
let connection: Connection | null = null;
let queue: Promise<unknown> = Promise.resolve();
let lastAdvance = 0;

/** A call that was not made, because an earlier one lost the worker. */
export class Interrupted extends Error {}

function advance({ stage, done }: Reported) {
  const [current, now] = [job.peek(), performance.now()];
  if (!current || (stage === null && now - lastAdvance < REDRAW_MS)) return;
  lastAdvance = now;
  job.value = { ...current, stage: stage ?? current.stage, done: Math.max(current.done, Math.min(1, done)) };
}

async function shownAs<T>(label: string | undefined, call: Job["call"], work: () => Promise<T>): Promise<T> {
  if (label) job.value = { call, label, stage: "", done: 0, started: performance.now() };
  try {
    return await work();
  } finally {
    job.value = null;
  }
}

function callsTo(send: Send): Engine {
  const get =
    (_: object, name: keyof Calls) =>
    (...parameters: unknown[]) =>
      send(name, parameters);
  return new Proxy({}, { get }) as Engine;
}

/** A restorer gives up whatever lost it a worker, so this ends. */
async function connected(): Promise<Connection> {
  while (!connection || connection.lost) {
    const fresh = await shownAs("Loading cellsift", null, () => Connection.open(advance));
    connection = fresh;
    threads.value = fresh.threads;
    const ahead = (label?: string) =>
      callsTo(async (name, parameters) => {
        if (fresh.lost) throw new Interrupted();
        return shownAs(label, name, () => fresh.call(name, parameters));
      });
    for (const restore of restorers) await restore(ahead);
  }
  return connection;
}

/** The calls of `src/page`. With a `label`, a slow call shows its progress and can be cancelled. */
export const engine = (label?: string): Engine =>
  callsTo((name, parameters) => {
    const result = queue.then(async () => {
      const current = await connected();
      return shownAs(label, name, () => current.call(name, parameters));
    });
    // A lost worker is replaced at once, so that the page learns what was lost with it.
    queue = result.catch(() => (connection?.lost ? connected() : null)).catch(() => {});
    return result;
  });

export function cancel() {
  connection?.stop?.();
}

export function onNewWorker(restorer: Restorer) {
  restorers.push(restorer);
}

/** Fetches the rest of the program now, so that nothing later depends on the connection. */
export function prefetch() {
  if (!connection?.lost) connection?.remote.prefetch().catch(() => {});
}

/** The size of the worker's memory in bytes. It never shrinks, so this is also its peak. */
export async function memoryInUse(): Promise<number> {
  return connection && !connection.lost ? connection.remote.memoryInUse() : 0;
}
