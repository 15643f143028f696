import type { ComponentChildren } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { Message } from "../../components/Message";
import { download } from "../../download";
import { engine } from "../../engine/client";
import { count, duration, integer } from "../../format";
import type { CellChoices } from "../../generated/CellChoices";
import type { Experiment } from "../../generated/Experiment";
import type { ExperimentReport } from "../../generated/ExperimentReport";
import { attempt } from "../../state/problem";
import { active, inView, refresh, start, stop, type Trial, tasksOf, trialFor } from "./trials";

/** Seconds beyond which a start deserves a second thought. */
const LONG = 600;

const roughly = (seconds: number) => (seconds < 10 ? "a few seconds" : `about ${duration(seconds)}`);

const saveTable = (trial: Trial) =>
  attempt(async () => {
    const outcomes = [...trial.outcomes];
    download("benchmark.tsv", await engine().benchmarkFile(trial.experiment.plan, outcomes));
    trial.saved = outcomes.length;
  });

type Props = {
  title: string;
  experiment: Experiment;
  cells?: CellChoices | null;
  /** Shows the results so far. `covered` says that every method has met every scenario at least once. */
  children: (report: ExperimentReport, covered: boolean) => ComponentChildren;
};

/** An experiment's estimated time, its Start, Cancel and Resume, and its results as they arrive. */
export function ExperimentRun({ title, experiment, cells = null, children }: Props) {
  const content = JSON.stringify([experiment, cells]);
  const trial = useMemo(() => trialFor(title, experiment, cells), [content]);
  useEffect(() => {
    void attempt(() => refresh(trial), trial.problem);
    inView.value = trial;
    return () => {
      inView.value = null;
    };
  }, [content]);

  const [report, running] = [trial.report.value, active.value?.trial === trial];
  const { settings, contenders } = experiment.plan;
  const [tasks, done] = [tasksOf(experiment.plan), report?.summary.tasks_done ?? 0];
  const seconds = report?.summary.seconds_left ?? 0;
  const finished = done >= tasks;
  return (
    <>
      <div class="row">
        <button
          type="button"
          class={running ? undefined : "primary"}
          disabled={!running && (!report || finished)}
          onClick={running ? stop : () => start(trial)}
        >
          {running ? "Cancel" : done > 0 && !finished ? "Resume" : "Start"}
        </button>
        <button type="button" disabled={done === 0} onClick={() => saveTable(trial)}>
          Download table
        </button>
        <span class="muted" role="status">
          {running && "Working…"}
          {!running && report && done === 0 && `${count(tasks, "run")}, which will take ${roughly(seconds)}.`}
          {!running && done > 0 && (finished ? `Finished ${count(tasks, "run")}.` : "Paused.")}
        </span>
        {done > 0 && !finished && (
          <span class="muted">
            {integer(done)} of {count(tasks, "run")} done; {roughly(seconds)} left.
          </span>
        )}
      </div>
      {(running || done > 0) && !finished && (
        <progress class="trial" aria-label={title} value={done} max={tasks} />
      )}
      {!running && seconds > LONG && (
        <Message tone="warning" heading="Long">
          This needs {roughly(seconds)} {done > 0 ? "more, at the pace so far" : "on two cores"}. You can
          cancel and resume at any time, but closing or reloading the tab loses the results.
        </Message>
      )}
      {trial.problem.value && <Message tone="error">{trial.problem.value}</Message>}
      {report && children(report, done >= settings.length * contenders.length)}
    </>
  );
}

/** A trial that is running out of sight still takes the computer's time, so it is never left unmentioned. */
export function OtherTrial() {
  const trial = active.value?.trial;
  if (!trial || trial === inView.value) return null;
  return (
    <Message tone="info" heading="Running">
      <div class="row spread">
        {trial.title}: {integer(trial.report.value?.summary.tasks_done ?? 0)} of{" "}
        {count(tasksOf(trial.experiment.plan), "run")} done. Other work waits its turn.
        <button type="button" class="small" onClick={stop}>
          Pause
        </button>
      </div>
    </Message>
  );
}
