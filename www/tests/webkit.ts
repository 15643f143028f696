/** WebKitGTK, driven by its own WebDriver on a display of its own: Playwright drives only its own build of WebKit. */
import { spawn, spawnSync } from "node:child_process";
import { onTestFinished, vi } from "vitest";
import { listen } from "./harness";

const PATIENCE_MS = 90_000;

export const hasWebKit = () =>
  spawnSync("sh", ["-c", "command -v WebKitWebDriver && command -v xvfb-run"]).status === 0;

/** Starts WebKit for one test. Elements are named by XPath, and waited for. */
export async function launchWebKit() {
  const spare = await listen(() => {});
  await spare.stop();
  const driver = spawn("xvfb-run", ["-a", "WebKitWebDriver", `--port=${new URL(spare.url).port}`], {
    detached: true,
    stdio: "ignore",
  });
  onTestFinished(() => void (driver.pid && process.kill(-driver.pid)));

  async function send(path: string, body: object) {
    const response = await fetch(spare.url + path, { method: "POST", body: JSON.stringify(body) });
    const { value } = await response.json();
    if (!response.ok) throw new Error(`${path}: ${value.error} ${JSON.stringify(body)}`);
    return value;
  }
  await vi.waitFor(() => fetch(`${spare.url}/status`), PATIENCE_MS);
  const timeouts = { implicit: PATIENCE_MS };
  const { sessionId } = await send("/session", { capabilities: { alwaysMatch: { timeouts } } });
  const command = (path: string, body: object = {}) => send(`/session/${sessionId}${path}`, body);
  const find = async (value: string) =>
    Object.values(await command("/element", { using: "xpath", value }))[0];
  return {
    find,
    goto: (url: string) => command("/url", { url }),
    click: async (path: string) => command(`/element/${await find(path)}/click`),
  };
}
