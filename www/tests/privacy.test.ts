/** Data cannot leave: the content security policy binds the page and each of its workers. */
import { expect, onTestFinished, test } from "vitest";
import { listen, loadStudy, run, simulatedStudy, visit } from "./harness";

/** A second local origin that welcomes any request, so that only the page's own policy can stop one. */
async function otherOrigin() {
  const arrived: string[] = [];
  const server = await listen((request, response) => {
    arrived.push(request.url ?? "");
    response
      .writeHead(200, { "Access-Control-Allow-Origin": "*", "Cross-Origin-Resource-Policy": "cross-origin" })
      .end();
  });
  onTestFinished(server.stop);
  return { arrived, url: server.url };
}

const request = (url: string) =>
  fetch(url, { method: "POST", body: "data" }).then(
    () => "sent",
    () => "blocked",
  );

test("no request from the page or from a worker reaches another origin", async () => {
  const other = await otherOrigin();
  const { page } = await visit({ expectErrors: true });
  await page.getByText("on 2 threads").waitFor();

  expect(await page.evaluate(request, `${other.url}/page`)).toBe("blocked");
  await page.evaluate(
    (url) => new Promise((done) => Object.assign(new Image(), { onload: done, onerror: done, src: url })),
    `${other.url}/image`,
  );
  // The pool's threads never return to their event loop; like the engine, they inherit the policy through a blob.
  const workers = page.workers();
  expect(workers.map((worker) => new URL(worker.url()).protocol)).toEqual(["blob:", "blob:", "blob:"]);
  expect(await workers[0]?.evaluate(request, `${other.url}/worker`)).toBe("blocked");

  const unbound = await page.context().newPage();
  await unbound.goto(`${other.url}/control`);
  expect(await unbound.evaluate(request, `${other.url}/control`)).toBe("sent");
  expect(other.arrived.filter((path) => !["/control", "/favicon.ico"].includes(path))).toEqual([]);
});

test("an analysis asks its own host for nothing but the program, and stores nothing", async () => {
  const { page } = await visit();
  await page.getByText("on 2 threads").waitFor();
  const requests: string[] = [];
  page.context().on("request", (made) => made.url().startsWith("http") && requests.push(made.url()));
  await loadStudy(page, simulatedStudy("sim-counts"));
  await run(page);
  expect(requests.filter((url) => !/\/(app\/[\w-]+\.(js|css)|data\/later-\w+\.wasm)$/.test(url))).toEqual([]);
  expect(
    await page.evaluate(
      async () =>
        localStorage.length +
        sessionStorage.length +
        document.cookie.length +
        (await indexedDB.databases()).length,
    ),
  ).toBe(0);
});
