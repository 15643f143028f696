import { Message } from "../components/Message";
import { cancel, type Job, job } from "../engine/client";
import { duration, percent } from "../format";
import { changing } from "../state/files";
import { problem } from "../state/problem";
import { catalogue, start, startProblem } from "../state/recipe";

/** Shorter jobs are over before a bar could be read. */
const SHOW_AFTER_MS = 150;

/** Progress and failures, in view wherever the page is scrolled to. */
export function StatusBar() {
  const current = job.value;
  const dismiss = () => {
    problem.value = null;
  };
  return (
    <aside class="status-bar stack-s" aria-label="Status">
      {problem.value && (
        <Message tone="error">
          <div class="row spread">
            {problem.value}
            <button type="button" class="small" onClick={dismiss}>
              Dismiss
            </button>
          </div>
        </Message>
      )}
      {startProblem.value && !catalogue.value && (
        <Message tone="error">
          <div class="row spread">
            {startProblem.value}
            <button type="button" class="small" onClick={start}>
              Try again
            </button>
          </div>
        </Message>
      )}
      {current && performance.now() - current.started > SHOW_AFTER_MS && <JobProgress job={current} />}
    </aside>
  );
}

function JobProgress({ job: { call, label, stage, done, started } }: { job: Job }) {
  const elapsed = (performance.now() - started) / 1000;
  const left = done > 0.02 && elapsed > 0.5 ? Math.max(1, (elapsed * (1 - done)) / done) : null;
  return (
    <div class="card job">
      <div>
        <div class="row spread">
          <strong role="status">{stage || label}</strong>
          <span class="help">
            {call && percent(done)}
            {left !== null && `, about ${left < 10 ? `${Math.round(left)} s` : duration(left)} left`}
          </span>
        </div>
        <progress aria-label={label} value={call ? done : undefined} />
        {call === "run" && changing.value > 0 && (
          <span class="help">Your files will be read after this.</span>
        )}
      </div>
      {call && (
        <button type="button" onClick={cancel}>
          Cancel
        </button>
      )}
    </div>
  );
}
