/**
 * Serves one version of the site from a cache, with the headers that threads need.
 * It holds only the site's own files, each checked against the hash that it was built with.
 */
import { type Ask, BLOCKED } from "./protocol";

/** Filled in by `build.mjs`. `files` gives each path's hash, and `policy` is the page's own. */
declare const RELEASE: { version: string; files: Record<string, string>; policy: string };

// TypeScript cannot load the types of a page and of a service worker together.
type Lasting = { waitUntil(work: Promise<unknown>): void };
type Events = {
  install: Lasting;
  activate: Lasting;
  fetch: { request: Request; respondWith(response: Promise<Response>): void };
  message: Lasting & { data: Ask; source: { id: string; postMessage(message: string): void } };
};
declare const self: {
  registration: { scope: string };
  clients: {
    claim(): Promise<void>;
    matchAll(which: { includeUncontrolled: boolean }): Promise<{ id: string; url: string }[]>;
  };
  skipWaiting(): Promise<void>;
  addEventListener<Type extends keyof Events>(type: Type, listener: (event: Events[Type]) => void): void;
};

const { version, policy } = RELEASE;
const hashes = new Map(Object.entries(RELEASE.files));
const { scope } = self.registration;
/** Other sites, and other copies of cellsift, may share this origin's caches. */
const OURS = `cellsift ${scope} `;
const CACHE = OURS + version;

const isOnDemand = (path: string) => /^(data\/|manual\/.*\.html$)/.test(path);
/** Of expression; those of methylation are small enough to keep for everyone. */
const isReference = (path: string) => /^data\/(human|mouse)-(?!blood-)/.test(path);

/** A file of this version and of no other. */
async function file(path: string): Promise<Response> {
  const [cache, address] = [await caches.open(CACHE), scope + path];
  const kept = await cache.match(address, { ignoreVary: true });
  if (kept) return kept;
  const load = (mode: RequestCache) => fetch(address, { integrity: hashes.get(path), cache: mode });
  // The browser's own copy saves a download, unless it is of another version.
  const response = await load("force-cache").catch(() => load("reload"));
  await cache.put(address, response.clone());
  return response;
}

const keep = (isWanted: (path: string) => boolean) =>
  Promise.all([...hashes.keys()].filter(isWanted).map(file));

async function respond(path: string): Promise<Response> {
  const { body, headers: given } = await file(path);
  const headers = new Headers(given);
  headers.set("Cross-Origin-Opener-Policy", "same-origin");
  headers.set("Cross-Origin-Embedder-Policy", "require-corp");
  headers.append("Content-Security-Policy", policy);
  // The browser must ask each time, as the next version has files of the same names.
  headers.set("Cache-Control", "no-store");
  return new Response(body, { headers });
}

async function dropOtherVersions() {
  for (const name of await caches.keys()) {
    if (name.startsWith(OURS) && name !== CACHE) await caches.delete(name);
  }
}

async function takeOver(asker: Events["message"]["source"]) {
  const tabs = await self.clients.matchAll({ includeUncontrolled: true });
  if (tabs.some(({ id, url }) => id !== asker.id && url.startsWith(scope))) asker.postMessage(BLOCKED);
  else await self.skipWaiting();
}

self.addEventListener("install", (event) => event.waitUntil(keep((path) => !isOnDemand(path))));

self.addEventListener("activate", (event) =>
  event.waitUntil(Promise.all([dropOtherVersions(), self.clients.claim()])),
);

self.addEventListener("fetch", (event) => {
  const { method, url } = event.request;
  const path = url.slice(scope.length).replace(/[?#].*/, "") || "index.html";
  if (method === "GET" && url.startsWith(scope) && hashes.has(path)) event.respondWith(respond(path));
});

self.addEventListener("message", (event) => {
  const ask = event.data;
  const isWanted = (path: string) =>
    typeof ask === "string" ? isOnDemand(path) && !isReference(path) : path === `data/${ask.tissue}.tsv.gz`;
  event.waitUntil(ask === "take over" ? takeOver(event.source) : keep(isWanted).catch(() => {}));
});
