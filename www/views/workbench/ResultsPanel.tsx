import { Provenance } from "../../charts/Figure";
import { Message } from "../../components/Message";
import { example } from "../../state/files";
import { outOfDate, running } from "../../state/results";
import { provenance } from "../../state/selection";
import { Results } from "../results/Results";

export function ResultsPanel() {
  const about = example.value;
  return (
    <section id="results" class="card stack" aria-labelledby="results-title">
      <h2 id="results-title" class="visually-hidden">
        Results
      </h2>
      {outOfDate.value && (
        <Message tone="warning" heading="Out of date">
          The settings have changed since these results were made.{" "}
          {running.value ? "New ones are on their way." : "Press Run to bring them up to date."}
        </Message>
      )}
      {about && (
        <p class="help">
          <strong>{about.title}.</strong> {about.note} {about.credit}.
        </p>
      )}
      <Provenance.Provider value={provenance.value}>
        <Results />
      </Provenance.Provider>
    </section>
  );
}
