/** How long the page takes to answer an input. */
import type { Page } from "playwright-core";

/** A number is seconds. */
export type Report = (name: string, value: number | string) => void;
type Watched = { input: number; change: number; longest: number };

const QUIET_MS = 700;

/** Notes the times of the user's latest input and of the page's latest change, and the longest main-thread task. */
export function watch() {
  const watched: Watched = { input: 0, change: 0, longest: 0 };
  for (const type of ["pointerup", "pointermove", "input"])
    addEventListener(type, () => Object.assign(watched, { input: performance.now() }), true);
  new MutationObserver(() => Object.assign(watched, { change: performance.now() })).observe(document.body, {
    childList: true,
    subtree: true,
    characterData: true,
  });
  new PerformanceObserver((tasks) =>
    Object.assign(watched, {
      longest: Math.max(watched.longest, ...tasks.getEntries().map(({ duration }) => duration)),
    }),
  ).observe({ type: "longtask" });
  Object.assign(window, { watched });
}

export const watched = (page: Page) => page.evaluate<Watched>("watched");

/** Seconds from an action's last input to the last change that it causes. */
export async function response(page: Page, action: () => Promise<unknown>): Promise<number> {
  await action();
  do await page.waitForTimeout(QUIET_MS);
  while (await page.evaluate(`performance.now() - watched.change < ${QUIET_MS}`));
  const { input, change } = await watched(page);
  if (change < input) throw new Error("the page did not respond");
  return (change - input) / 1000;
}
