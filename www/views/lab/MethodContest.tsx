import { Message } from "../../components/Message";
import { count } from "../../format";
import type { LabCatalogue } from "../../generated/LabCatalogue";
import { BenchmarkResults, type Featured } from "./BenchmarkResults";
import { ExperimentRun } from "./ExperimentRun";
import { Waiting } from "./SourceField";
import { available, useSource } from "./source";

const TITLE = "Which method suits my data?";
const FEATURED: Featured = { metrics: ["power", "fdr"], curves: [], axes: [] };

export function MethodContest({ lab }: { lab: LabCatalogue }) {
  return (
    <section class="card stack">
      <h2>{TITLE}</h2>
      <p class="muted prose">
        cellsift simulates studies with your sample sizes, cell mix, expression levels and noise, plants known
        changes in them, and sees which method finds the most without making too many false calls.
      </p>
      {available.value.study ? (
        <Contest lab={lab} />
      ) : (
        <p>
          First load a study and its cell types under <a href="#analyse">Analyse</a>, or open the example
          there.
        </p>
      )}
    </section>
  );
}

function Contest({ lab }: { lab: LabCatalogue }) {
  const { source, error } = useSource(lab, "study");
  const plan = source?.contest;
  if (!plan) return <Waiting error={error} />;
  return (
    <>
      <p>
        {count(plan.contenders.length, "method")} can serve your study of{" "}
        {count(source.base.controls + source.base.cases, "sample")} and{" "}
        {count(plan.population?.cell_types.length ?? 0, "cell type")}.
      </p>
      <ExperimentRun title={TITLE} experiment={{ plan, preset: null, question: null }}>
        {({ summary, recommendation }, covered) => (
          <>
            {covered && recommendation && (
              <Message tone="info" heading={summary.tasks_done < summary.tasks ? "So far" : "Answer"}>
                <p>{recommendation}</p>
                <p class="help">
                  The simulation leaves out your covariates and any pairing, and its form is close to the one
                  that Sift assumes, which favours Sift.
                </p>
              </Message>
            )}
            <BenchmarkResults lab={lab} plan={plan} summary={summary} featured={FEATURED} />
          </>
        )}
      </ExperimentRun>
    </>
  );
}
