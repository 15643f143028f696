/** One worker: starting it as far as the browser allows, and watching over each call to it. */
import { type Remote, transfer, wrap } from "comlink";
import type { Calls } from "../generated/Calls";
import type { Refusal } from "../generated/Refusal";
import type { EngineWorker, Failure, Outcome, Reported, Signals, Started } from "./worker";

/** `progress::COMPLETE` in Rust. */
const COMPLETE = 2 ** 30;
/** `Fault::OutOfMemory` in Rust. */
const OUT_OF_MEMORY = 2;
/** A job that has not stopped this long after Cancel is stopped by force. */
const PATIENCE_MS = 1000;
/** A start that reports nothing for this long has hung. */
const SILENT_START_MS = 30_000;
const MOST_THREADS = 16;

export class Cancelled extends Error {}

/** Some browsers are isolated and still share no memory. */
export const canShareMemory = crossOriginIsolated && typeof SharedArrayBuffer !== "undefined";

function explain({ kind, detail }: Failure, fault = 0): Error {
  if (fault === OUT_OF_MEMORY)
    return new Error(
      "The browser ran out of memory. Your files are still loaded: try fewer methods at once, or use the command line.",
    );
  const messages = {
    download: "A part of cellsift could not be loaded. Check the connection and try again.",
    browser: `cellsift could not start (${detail}). It needs a recent Chrome, Edge, Firefox or Safari.`,
    threads: `cellsift could not start its threads (${detail}).`,
    crash: `The calculation stopped unexpectedly (${detail}), perhaps for lack of memory. Your files are still loaded.`,
  };
  return new Error(messages[kind]);
}

function errorOf(refusal: Refusal): Error {
  if (refusal.kind === "cancelled") return new Cancelled();
  if (refusal.kind === "refused") return new Error(refusal.message);
  return new Error(`cellsift’s own ${refusal.file} could not be loaded. Check the connection and try again.`);
}

export class Connection {
  /** Once true, the worker and all that it held are gone. */
  lost = false;
  threads = 1;
  /** Cancels the call under way. */
  stop: (() => void) | null = null;
  readonly remote: Remote<EngineWorker>;
  private readonly worker: Worker;
  private signals: Signals | null = null;

  private constructor(private readonly report: (progress: Reported) => void) {
    // A worker loaded from an address would be free of the page's content security policy; one from a blob inherits it.
    const script = `import ${JSON.stringify(new URL("app/worker.js", document.baseURI).href)};`;
    const address = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
    this.worker = new Worker(address, { type: "module" });
    this.remote = wrap<EngineWorker>(this.worker);
  }

  /** With threads if they can be had, and else with one. */
  static async open(report: (progress: Reported) => void, threaded = canShareMemory): Promise<Connection> {
    const wanted =
      Number(new URLSearchParams(location.search).get("threads")) || navigator.hardwareConcurrency;
    const connection = new Connection(report);
    const started = await connection.start(
      threaded ? Math.min(Math.max(1, Math.floor(wanted)), MOST_THREADS) : null,
    );
    if (!("failure" in started)) return Object.assign(connection, started);
    connection.worker.terminate();
    if (threaded && started.failure.kind === "threads") return Connection.open(report, false);
    throw explain(started.failure);
  }

  private start(threads: number | null): Promise<Started> {
    const { port1: reports, port2 } = new MessageChannel();
    let timer = 0;
    return new Promise<Started>((resolve) => {
      const fail = (kind: Failure["kind"]) => () => resolve({ failure: { kind, detail: "no answer" } });
      // The worker watches the download itself; silence before it is the network's, and after it the threads'.
      timer = window.setTimeout(fail("download"), SILENT_START_MS);
      reports.onmessage = ({ data }: MessageEvent<Reported>) => {
        clearTimeout(timer);
        timer = window.setTimeout(fail("threads"), SILENT_START_MS);
        this.report(data);
      };
      this.worker.onerror = fail("download");
      this.worker.onmessageerror = fail("threads");
      this.remote.start(threads, transfer(port2, [port2])).then(resolve, fail("threads"));
    }).finally(() => {
      clearTimeout(timer);
      reports.onmessage = ({ data }: MessageEvent<Reported>) => this.report(data);
    });
  }

  /** Makes one call, and gives up the worker if it crashes or will not stop. */
  async call(name: keyof Calls, parameters: unknown[]): Promise<unknown> {
    const { signals } = this;
    const lifeline = signals ? null : URL.createObjectURL(new Blob([" "]));
    const cutLifeline = () => lifeline && URL.revokeObjectURL(lifeline);
    let [watch, deadline] = [0, 0];
    signals?.progress.fill(0);
    const outcome = await new Promise<Outcome | null>((resolve) => {
      const crash = (detail: string, fault = 0) => resolve({ failure: { kind: "crash", detail }, fault });
      this.remote.call(name, parameters, lifeline).then(resolve, (cause) => crash(String(cause)));
      this.stop = () => {
        if (signals) Atomics.store(signals.progress, 0, 1);
        cutLifeline();
        deadline ||= window.setTimeout(() => resolve(null), PATIENCE_MS);
      };
      // A crash on one of the pool's threads leaves the call waiting for ever, so the fault word is watched too.
      watch = window.setInterval(() => {
        if (!signals) return;
        const fault = Atomics.load(signals.fault, 0);
        if (fault !== 0) crash("internal error", fault);
        this.report({ stage: null, done: Atomics.load(signals.progress, 1) / COMPLETE });
      }, 100);
    });
    clearInterval(watch);
    clearTimeout(deadline);
    cutLifeline();
    this.stop = null;
    if (outcome && "value" in outcome) return outcome.value;
    if (outcome && "refusal" in outcome) throw errorOf(outcome.refusal);
    this.worker.terminate();
    this.lost = true;
    throw outcome ? explain(outcome.failure, outcome.fault) : new Cancelled();
  }
}
