import { download } from "../download";
import { engine, memoryInUse } from "../engine/client";
import { files } from "./files";
import { attempt, news } from "./problem";
import { recipe } from "./recipe";
import { running, runProblem, setResults } from "./results";
import { whenReviewed } from "./review";

/** Saves one of the files that `cellsift run` writes. */
export const saveTable = (name: string) =>
  attempt(async () => download(name, await engine(`Writing ${name}`).runFile(name)));

/** Runs the settings as they are once every edit and file has arrived. Says whether there are new results. */
export async function run(): Promise<boolean> {
  running.value = true;
  const finished = await attempt(async () => {
    await whenReviewed();
    const current = recipe.value;
    if (!current || files.value.length === 0) return false;
    const heard = news.value;
    const summary = await engine("Testing genes").run(current);
    if (news.value === heard) news.value = [];
    setResults(summary, JSON.stringify(current), (engine) => engine.run(current));
    // For a browser's performance tools and the benchmark.
    for (const { step, seconds } of summary.timings)
      performance.measure(`cellsift:${step}`, { start: 0, duration: seconds * 1000 });
    performance.mark("cellsift:memory", { detail: await memoryInUse() });
    return true;
  }, runProblem);
  running.value = false;
  return finished ?? false;
}
