import { useMemo } from "preact/hooks";
import { Figure } from "../../charts/Figure";
import { Failure } from "../../components/Failure";
import { Notices } from "../../components/Message";
import { engine } from "../../engine/client";
import { useQuery } from "../../engine/useQuery";
import { count, integer, percent } from "../../format";
import type { Notice } from "../../generated/Notice";
import type { Score } from "../../generated/Score";
import { methodEntry, methodName } from "../../state/recipe";
import { truth } from "../../state/results";
import { thresholds } from "../../state/selection";
import { explore, type Fit, selectionOf } from "./api";
import { countsChart } from "./charts/summary";

function againstTruth({ calls, fdr, power }: Score): string {
  const start = "This study is simulated, so the truth is known. With the FDR below 5% and any fold change,";
  return calls === 0
    ? `${start} none of its real changes is found.`
    : `${start} ${integer(Math.round(calls * (1 - fdr)))} of ${count(calls, "hit")} are real (${percent(fdr, 1)} false), which is ${percent(power)} of all real changes.`;
}

/** The answer, and what to bear in mind about the method that gave it. */
export function Summary({ fit }: { fit: Fit }) {
  const { value: answer, error } = useQuery(
    () => explore.exploreAnswer(selectionOf(fit)),
    [fit, thresholds.value],
  );
  const { value: scores } = useQuery(
    async () => (truth.value ? engine().score(truth.value) : []),
    [truth.value],
  );
  const chart = useMemo(() => answer && answer.genes > 0 && countsChart(answer), [answer]);
  if (!answer) return <Failure error={error} />;

  const score = fit.comparison === 0 && scores?.find(([method]) => method === fit.method)?.[1];
  const points = score ? [...answer.points, { topic: "Truth", text: againstTruth(score) }] : answer.points;
  const caveat = methodEntry(fit.method)?.caveat;
  const about: Notice[] = caveat
    ? [{ level: "info", text: `About ${methodName(fit.method)}: ${caveat}` }]
    : [];
  return (
    <section class="stack" aria-label="The answer">
      <h3 aria-live="polite">{answer.headline}</h3>
      <div class="answer">
        <dl>
          {points.map(({ topic, text }) => (
            <div key={topic}>
              <dt>{topic}</dt>
              <dd>{text}</dd>
            </div>
          ))}
        </dl>
        {chart && <Figure chart={chart} />}
      </div>
      <Notices notices={[...about, ...fit.notices]} />
    </section>
  );
}
