/** The installed Firefox, driven by its own Marionette protocol: Playwright needs commands that Firefox ESR lacks. */
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { scratchFolder } from "./harness";

const PATIENCE_MS = 60_000;

export function findFirefox(): string | null {
  const search = spawnSync("sh", ["-c", "command -v firefox || command -v firefox-esr"], {
    encoding: "utf8",
  });
  return process.env.FIREFOX ?? (search.stdout?.trim() || null);
}

/** Starts Firefox for one test. Elements are named by XPath, and waited for. */
export async function launchFirefox(program: string) {
  const [profile, downloads] = [scratchFolder(), scratchFolder()];
  const preferences = {
    "marionette.port": 0,
    "browser.download.folderList": 2,
    "browser.download.dir": downloads,
  };
  const lines = Object.entries(preferences).map(
    (pair) => `user_pref(${JSON.stringify(pair).slice(1, -1)});\n`,
  );
  writeFileSync(join(profile, "user.js"), lines.join(""));
  const browser = spawn(program, ["--headless", "--marionette", "--no-remote", "--profile", profile], {
    stdio: "ignore",
  });
  const exited = once(browser, "exit");
  onTestFinished(async () => {
    browser.kill();
    await exited;
  });

  const port = () => Number(readFileSync(join(profile, "MarionetteActivePort"), "utf8").match(/\d+/)[0]);
  const send = await marionette(await vi.waitFor(port, PATIENCE_MS));
  await send("NewSession", {});
  await send("SetTimeouts", { implicit: PATIENCE_MS });
  const find = async (value: string) =>
    Object.values((await send("FindElement", { using: "xpath", value })).value)[0];
  return {
    downloads,
    find,
    goto: (url: string) => send("Navigate", { url }),
    click: async (path: string) => send("ElementClick", { id: await find(path) }),
    type: async (path: string, text: string) => send("ElementSendKeys", { id: await find(path), text }),
  };
}

/** Each message is its length in bytes, a colon, and JSON. One command is sent at a time. */
async function marionette(port: number) {
  const socket = connect(port, "127.0.0.1");
  const chunks = socket[Symbol.asyncIterator]();
  let received = Buffer.alloc(0);
  async function next() {
    for (;;) {
      const start = received.indexOf(":") + 1;
      const end = start + Number.parseInt(received.toString(), 10);
      if (start > 0 && received.length >= end) {
        const message = JSON.parse(received.subarray(start, end).toString());
        received = received.subarray(end);
        return message;
      }
      received = Buffer.concat([received, (await chunks.next()).value]);
    }
  }
  await next();
  return async (command: string, parameters: object) => {
    const message = JSON.stringify([0, 1, `WebDriver:${command}`, parameters]);
    socket.write(`${Buffer.byteLength(message)}:${message}`);
    const [, , error, result] = await next();
    if (error) throw new Error(`${command}: ${error.message}`);
    return result;
  };
}
