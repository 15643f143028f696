import { createHash } from "node:crypto";
import { cp, readdir, readFile } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import { build } from "esbuild";

const WORKER = "service-worker.js";

const hash = (content) => createHash("sha256").update(content).digest("base64");

/** Adds the manifest and the service worker to a finished site, whose files it then names by their hashes. */
export async function release(site, { development = false } = {}) {
  await cp(join(import.meta.dirname, "manifest.webmanifest"), join(site, "manifest.webmanifest"));
  const policy = await policyOf(join(site, "index.html"));
  if (development) return cp(join(import.meta.dirname, "retire.js"), join(site, WORKER));

  const paths = (await readdir(site, { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map((entry) => relative(site, join(entry.parentPath ?? entry.path, entry.name)).replaceAll(sep, "/"))
    .filter((path) => path !== WORKER && !path.startsWith("."));
  const files = {};
  for (const path of paths.sort()) files[path] = `sha256-${hash(await readFile(join(site, path)))}`;
  await build({
    entryPoints: [join(import.meta.dirname, "service-worker.ts")],
    outfile: join(site, WORKER),
    bundle: true,
    minify: true,
    define: { RELEASE: JSON.stringify({ version: hash(JSON.stringify(files)), files, policy }) },
    logLevel: "warning",
  });
}

async function policyOf(page) {
  const policy = (await readFile(page, "utf8")).match(
    /http-equiv="Content-Security-Policy"\s+content="([^"]+)"/,
  )?.[1];
  if (!policy) throw new Error(`${page} has no content security policy`);
  return policy;
}
