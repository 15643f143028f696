import { signal } from "@preact/signals";
import { Failure } from "../../components/Failure";
import { NumberField } from "../../components/fields";
import { engine } from "../../engine/client";
import { duration } from "../../format";
import { attempt } from "../../state/problem";
import { methodName } from "../../state/recipe";
import { results } from "../../state/results";
import { comparison, method, thresholds } from "../../state/selection";
import { CheckResults } from "./CheckResults";
import { checkProblem, checks, useFits } from "./state";

const repeats = signal(10);
const errorPercent = signal(10);
const busy = signal(false);

const options = () => ({
  runs: repeats.value,
  fdr: thresholds.value.fdr,
  proportion_error: errorPercent.value / 100,
});

async function check() {
  const run = results.value;
  busy.value = true;
  await attempt(async () => {
    const slowly = engine(`Checking ${methodName(method.value)}`);
    const made = await slowly.checkMethod(comparison.value, method.value, options());
    if (results.value === run) checks.value = made;
  }, checkProblem);
  busy.value = false;
}

export function Checks() {
  const fit = useFits()?.find((fit) => fit.method === method.value);
  if (!fit) return null;
  const seconds = fit.seconds * repeats.value * (fit.perturbable ? 2 : 1);
  const made = checks.value;
  const stale =
    made &&
    (made.method !== fit.method ||
      made.comparison !== results.value?.comparisons[comparison.value] ||
      JSON.stringify(made.options) !== JSON.stringify({ ...made.options, ...options() }));
  return (
    <div class="compare stack-l">
      <div class="stack">
        <p class="prose">
          How far can you trust {methodName(fit.method)} on your own data? Repeat the analysis with the group
          labels shuffled, where every hit is false, and with error added to the proportions, which are never
          exact.
        </p>
        <div class="columns">
          <NumberField
            label="Repeats of each check"
            whole
            min={1}
            max={1000}
            value={repeats.value}
            onChange={(value) => (repeats.value = value ?? repeats.value)}
          />
          <NumberField
            label="Error in the proportions (%)"
            help="The typical error, relative to each proportion."
            min={0}
            max={100}
            disabled={!fit.perturbable}
            value={errorPercent.value}
            onChange={(value) => (errorPercent.value = value ?? errorPercent.value)}
          />
        </div>
        <div class="row">
          <button type="button" class="primary" disabled={busy.value} onClick={check}>
            Check {methodName(fit.method)}
          </button>
          <span class="muted" role="status">
            Takes about {duration(Math.max(1, seconds))}.
            {stale && !busy.value && " The settings have changed since the results below."}
          </span>
        </div>
        <Failure error={checkProblem.value ?? undefined} />
      </div>
      {made && <CheckResults made={made} />}
    </div>
  );
}
