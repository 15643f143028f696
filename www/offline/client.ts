/** The page's side of the service worker. The page reloads by itself only while nothing has been done in it. */
import { effect, signal } from "@preact/signals";
import { job, prefetch } from "../engine/client";
import { changing, files } from "../state/files";
import { catalogue } from "../state/recipe";
import { results } from "../state/results";
import { review } from "../state/review";
import { type Ask, BLOCKED } from "./protocol";

/** The large files that are fetched on demand are kept after the first results, or at the latest after this. */
const KEEP_EVERYTHING_AFTER_MS = 10_000;
const DRAWING_MS = 2000;

/** Whether a reload would bring the headers that threads need. */
export const canIsolate = signal(false);
/** A new version that is waiting for this one's tabs to close. */
export const update = signal<ServiceWorker | null>(null);
/** Whether the user asked for the new version, and another tab stood in its way. */
export const blocked = signal(false);

let touched = false;
for (const type of ["pointerdown", "keydown", "wheel", "dragenter", "click", "change"]) {
  addEventListener(type, () => (touched = true), { capture: true, passive: true, once: true });
}
const isUntouched = () => !touched && files.peek().length === 0 && changing.peek() === 0 && !job.peek();

const ask = (worker: ServiceWorker | null, what: Ask) => worker?.postMessage(what);

let wantsUpdate = false;

export function takeUpdate() {
  wantsUpdate = true;
  ask(update.peek(), "take over");
}

async function register(workers: ServiceWorkerContainer) {
  const wasControlled = workers.controller !== null;
  workers.onmessage = ({ data }) => {
    if (data !== BLOCKED) return;
    wantsUpdate = false;
    blocked.value = touched;
  };
  const registration = await workers.register("service-worker.js");

  const watch = (worker: ServiceWorker | null) => {
    const look = () => {
      if (worker?.state === "installed" && workers.controller) {
        update.value = worker;
        if (isUntouched()) takeUpdate();
      } else if (worker && worker === update.peek() && worker.state !== "activating") {
        if (wantsUpdate && worker.state === "activated") location.reload();
        update.value = null;
      }
    };
    worker?.addEventListener("statechange", look);
    look();
  };
  [registration.waiting, registration.installing].forEach(watch);
  registration.addEventListener("updatefound", () => watch(registration.installing));

  await workers.ready;
  // A page that came through the worker and still has one thread, such as one in a frame, gains nothing.
  canIsolate.value = !crossOriginIsolated && !wasControlled && window === top;
  const [visit] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
  if (canIsolate.value && isUntouched() && visit?.type !== "reload") return location.reload();

  // Work given to the old worker would hold up the new one, which has files of its own to keep.
  const keepEverything = () => ask(update.peek() ? null : registration.active, "keep everything");
  effect(() => void (results.value && keepEverything()));
  effect(() => {
    const tissue = review.value?.origin?.tissue;
    if (tissue) ask(registration.active, { tissue });
  });
  setTimeout(keepEverything, KEEP_EVERYTHING_AFTER_MS);
  // The service worker outlives the tab, so even a short visit leaves the whole program.
  addEventListener("pagehide", keepEverything);
}

// With or without a service worker, an open page soon stops depending on the connection.
function fetchTheRest() {
  if (wantsUpdate) return;
  prefetch();
  import("../views/sections").catch(() => {});
}
effect(() => void setTimeout(fetchTheRest, results.value ? DRAWING_MS : KEEP_EVERYTHING_AFTER_MS));

document.head.append(
  Object.assign(document.createElement("link"), { rel: "manifest", href: "manifest.webmanifest" }),
);

// After the engine has loaded, so that its files come from the browser's cache. Where service workers are
// missing or forbidden, the page works as it is.
effect(() => {
  if (catalogue.value) register(navigator.serviceWorker).catch(() => {});
});
