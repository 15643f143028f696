/** The Lab's quick presets from click to finish, and the lessons' sliders. */
import type { Browser } from "playwright-core";
import { openPage } from "./page";
import { type Report, response, watch } from "./response";

export async function timeLessons(browser: Browser, url: string, report: Report) {
  const page = await openPage(browser, url, 2);
  await page.evaluate(watch);
  for (const lesson of ["mix", "unmix", "penalty", "power"]) {
    await page.goto(`${page.url().split("#")[0]}#learn/${lesson}`);
    await page.locator("article svg.plot").first().waitFor();
    const seconds = [];
    for (const slider of await page.getByRole("slider").all())
      for (const key of ["End", "Home"]) {
        await slider.press(key === "End" ? "ArrowLeft" : "ArrowRight");
        await page.waitForTimeout(300);
        seconds.push(await response(page, () => slider.press(key)));
      }
    report(`The lesson "${lesson}": slowest of each slider's two ends`, Math.max(...seconds));
  }
  await page.context().close();
}

export async function timePresets(browser: Browser, url: string, only: string, report: Report) {
  const page = await openPage(browser, url, 2);
  await page.goto(`${page.url()}#lab/benchmark`);
  const quick = page.getByRole("button", { name: new RegExp(`^Quick: .*(${only})`) });
  await quick.first().waitFor();
  for (const button of await quick.all()) {
    const name = (await button.getAttribute("aria-label")) ?? "";
    const started = performance.now();
    await button.click();
    await page.waitForFunction(() => /Finished [\d,]+ runs/.test(document.body.textContent), null, {
      polling: 500,
    });
    report(name, (performance.now() - started) / 1000);
    // Presets that share their runs would otherwise finish at once.
    await page.goto(`${page.url().split("#")[0]}#lab/benchmark`);
    await page.reload();
    await quick.first().waitFor();
  }
  await page.context().close();
}
