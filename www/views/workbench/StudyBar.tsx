import { useEffect, useRef } from "preact/hooks";
import { duration } from "../../format";
import { example, replaceFiles } from "../../state/files";
import { attempt } from "../../state/problem";
import { wouldLoseWork } from "../../state/project";
import { history, recipe, undo } from "../../state/recipe";
import { outOfDate, results, running } from "../../state/results";
import { review } from "../../state/review";
import { run, saveTable } from "../../state/run";
import { canFold, fold, folded, unfold } from "./folding";
import { plan, summary } from "./summary";
import "./workbench.css";

/** A study that no method served has no rows by cell type. */
const saveResults = () => saveTable(results.value?.recipe.methods.length ? "results.tsv" : "genes.tsv");

function startAfresh() {
  if (wouldLoseWork.value && !confirm("Close this study without saving it?")) return;
  void attempt(() => replaceFiles([]));
}

/** The settings in brief, and the few buttons that are wanted wherever the page is scrolled to. */
export function StudyBar() {
  const parts = review.value && recipe.value ? summary(review.value, recipe.value) : [];
  const bar = useRef<HTMLElement>(null);
  useScrollPadding(bar);
  async function runAndFold() {
    const edits = history.value;
    // Someone who has gone on changing settings during the run keeps them in view.
    if ((await run()) && history.value === edits) fold();
  }
  return (
    <section ref={bar} id="study" class="study-bar" aria-label="The study">
      <h1 class="visually-hidden">{example.value?.title ?? "Your study"}</h1>
      <div class="study-parts">
        {parts.map(({ id, label, text, isCaution }) => (
          <button
            key={id}
            type="button"
            class={isCaution ? "study-part caution" : "study-part"}
            title={text}
            onClick={() => unfold(id)}
          >
            <span class="help">{label}</span> <span>{text || "–"}</span>
          </button>
        ))}
      </div>
      <div class="study-actions">
        <button
          type="button"
          class="primary"
          disabled={running.value || review.value?.study?.problem !== null}
          onClick={runAndFold}
        >
          Run
        </button>
        <button type="button" disabled={!results.value || running.value} onClick={saveResults}>
          Download results
        </button>
      </div>
      <p class="help study-status" role="status">
        <Status />
      </p>
      <div class="study-tools">
        {canFold.value && (
          <button
            type="button"
            class="small quiet"
            aria-expanded={!folded.value}
            aria-controls="settings"
            onClick={() => (folded.value ? unfold() : fold())}
          >
            Settings
          </button>
        )}
        <button type="button" class="small quiet" disabled={history.value.length === 0} onClick={undo}>
          Undo
        </button>
        <button
          type="button"
          class="small quiet"
          onClick={() => document.getElementById("share")?.scrollIntoView()}
        >
          Share
        </button>
        <button type="button" class="small quiet" onClick={startAfresh}>
          Start afresh
        </button>
      </div>
    </section>
  );
}

function Status() {
  const shown = results.value;
  if (running.value) return <>Running…</>;
  const { study } = review.value ?? {};
  if (!shown || outOfDate.value)
    return (
      <>
        {plan(review.value ?? {})} {!shown && study?.problem === null && study.reach.summary}
      </>
    );
  const seconds = shown.timings.reduce((sum, { step, seconds }) => sum + (step === "read" ? 0 : seconds), 0);
  return <span>Finished in {duration(seconds)}.</span>;
}

/** Keeps whatever is scrolled to, or has the focus, from under the bar. */
function useScrollPadding(bar: { current: HTMLElement | null }) {
  useEffect(() => {
    const { style } = document.documentElement;
    const observer = new ResizeObserver(() => style.setProperty("--bar", `${bar.current?.offsetHeight}px`));
    if (bar.current) observer.observe(bar.current);
    return () => {
      observer.disconnect();
      style.removeProperty("--bar");
    };
  }, []);
}
