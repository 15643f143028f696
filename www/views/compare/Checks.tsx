import { effect, signal } from "@preact/signals";
import { Provenance } from "../../charts/Figure";
import { Failure } from "../../components/Failure";
import { NumberField } from "../../components/fields";
import { type Engine, engine } from "../../engine/client";
import { duration } from "../../format";
import { attempt } from "../../state/problem";
import { onProjectOpened } from "../../state/project";
import { methodName } from "../../state/recipe";
import { keepWithResults, results } from "../../state/results";
import { comparison, method, thresholds } from "../../state/selection";
import { viewSignal } from "../../state/view";
import { CheckResults } from "./CheckResults";
import { checkProblem, checks, fdrText, useFits } from "./state";

const repeats = viewSignal("check_repeats", 10);
const errorPercent = viewSignal("check_error", 10);
/** The latest checks' question, by which an opened project makes them again. */
const asked = viewSignal<Parameters<Engine["checkMethod"]> | null>("checks", null);
const busy = signal(false);

const options = () => ({
  runs: repeats.value,
  fdr: thresholds.value.fdr,
  proportion_error: errorPercent.value / 100,
});

async function check(...question: Parameters<Engine["checkMethod"]>) {
  const run = results.value;
  busy.value = true;
  await attempt(async () => {
    const made = await engine(`Checking ${methodName(question[1])}`).checkMethod(...question);
    if (results.value !== run) return;
    keepWithResults("checks", (again) => again.checkMethod(...question));
    checks.value = made;
    if (JSON.stringify(asked.value) !== JSON.stringify(question)) asked.value = question;
  }, checkProblem);
  busy.value = false;
}

onProjectOpened(async () => Array.isArray(asked.value) && check(...asked.value));

effect(() => {
  void results.value;
  asked.value = null;
});

export function Checks() {
  const fit = useFits()?.find((fit) => fit.method === method.value);
  if (!fit) return null;
  const seconds = fit.seconds * repeats.value * (fit.perturbable ? 2 : 1);
  const latest = checks.value;
  const isOfThis =
    latest?.method === fit.method && latest.comparison === results.value?.comparisons[comparison.value];
  const made = isOfThis ? latest : null;
  const stale = made && JSON.stringify(made.options) !== JSON.stringify({ ...made.options, ...options() });
  return (
    <div class="compare stack-l">
      <div class="stack">
        <p class="prose">
          How far can you trust {methodName(fit.method)} on your own data? Repeat the analysis on data with
          the same shift in the mix but no change inside cells, where every hit is false, and with error added
          to the proportions, which are never exact.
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
            min={1}
            max={100}
            disabled={!fit.perturbable}
            value={errorPercent.value}
            onChange={(value) => (errorPercent.value = value ?? errorPercent.value)}
          />
        </div>
        <div class="row">
          <button
            type="button"
            class="primary"
            disabled={busy.value}
            onClick={() => check(comparison.value, method.value, options())}
          >
            Check {methodName(fit.method)}
          </button>
          <span class="muted" role="status">
            Takes about {duration(Math.max(1, seconds))}.
            {stale && !busy.value && " The settings have changed since the results below."}
            {latest &&
              !made &&
              ` The last checks were of ${methodName(latest.method)}, ${latest.comparison}.`}
          </span>
        </div>
        <Failure error={checkProblem.value ?? undefined} />
      </div>
      {made && (
        <Provenance.Provider
          value={`${methodName(made.method)}; ${made.comparison}; hits at ${fdrText(made.options.fdr)}`}
        >
          <CheckResults made={made} />
        </Provenance.Provider>
      )}
    </div>
  );
}
