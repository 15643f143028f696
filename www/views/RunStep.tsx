import { Message } from "../components/Message";
import { Step } from "../components/Step";
import { download } from "../download";
import { engine } from "../engine/client";
import { bytes, count, duration, list } from "../format";
import { attempt, sentence } from "../state/problem";
import { methodName } from "../state/recipe";
import { outOfDate, results, running, runProblem } from "../state/results";
import { review, settled } from "../state/review";
import { run } from "../state/run";
import { Results } from "./results/Results";

/** Estimates below these are not worth reading. */
const NOTABLE = { seconds: 3, bytes: 1e9 };

const saveResults = () =>
  attempt(async () => download("results.tsv", await engine("Writing the results").resultsFile()));

export function RunStep() {
  const study = review.value?.study;
  const shown = running.value ? null : results.value;
  const seconds = shown?.timings.reduce((sum, { step, seconds }) => sum + (step === "read" ? 0 : seconds), 0);
  return (
    <Step id="results" number={4} title="Results" done={results.value !== null}>
      <div class="row">
        <button
          type="button"
          class="primary large"
          disabled={!settled.value || running.value || !study || study.problem !== null}
          onClick={run}
        >
          Run
        </button>
        <button type="button" disabled={!shown} onClick={saveResults}>
          Download results
        </button>
        <span class="muted" role="status">
          {seconds !== undefined && !outOfDate.value ? `Finished in ${duration(seconds)}.` : plan()}
        </span>
      </div>
      {runProblem.value && <Message tone="error">{runProblem.value}</Message>}
      {outOfDate.value && !running.value && (
        <Message tone="warning">
          The settings have changed since these results were made. Press Run to bring them up to date.
        </Message>
      )}
      {results.value && <Results />}
    </Step>
  );
}

function plan(): string {
  const { data, study, cell_types } = review.value ?? {};
  if (!data) return "Add your files above, or try the example.";
  if (!study) return "Something in the steps above needs your attention first.";
  if (study.problem) return cell_types ? sentence(study.problem) : "Add proportions or a reference first.";
  const { seconds = 0, bytes: memory = 0 } = study.cost ?? {};
  const needs = [
    seconds > NOTABLE.seconds && duration(seconds),
    memory > NOTABLE.bytes && `${bytes(memory)} of memory`,
  ].filter((need) => need !== false);
  return `${list(study.chosen.map(methodName))} on ${count(study.genes, "gene")} in ${count(study.samples, "sample")}${needs.length > 0 ? `; roughly ${list(needs)}` : ""}.`;
}
