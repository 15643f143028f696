import { useMemo } from "preact/hooks";
import { Figure } from "../../charts/Figure";
import { Failure } from "../../components/Failure";
import { Notices } from "../../components/Message";
import { useQuery } from "../../engine/useQuery";
import type { AnswerPoint } from "../../generated/AnswerPoint";
import type { Notice } from "../../generated/Notice";
import { methodEntry } from "../../state/recipe";
import { thresholds } from "../../state/selection";
import { explore, type Fit, fitName, selectionOf } from "./api";
import { countsChart } from "./charts/summary";
import { hitsAgainstTruth, useScores } from "./truth";

export const Points = ({ points }: { points: AnswerPoint[] }) => (
  <dl>
    {points.map(({ topic, text }) => (
      <div key={topic}>
        <dt>{topic}</dt>
        <dd>{text}</dd>
      </div>
    ))}
  </dl>
);

/** What one method found cell type by cell type, and what to bear in mind about it. */
export function MethodAnswer({ fit }: { fit: Fit }) {
  const { value: answer, error } = useQuery(
    () => explore.exploreAnswer(selectionOf(fit)),
    [fit, thresholds.value],
  );
  const scores = useScores(fit);
  const chart = useMemo(() => answer && answer.genes > 0 && countsChart(answer), [answer]);
  if (!answer) return <Failure error={error} />;

  const caveat = fit.method && methodEntry(fit.method)?.caveat;
  const about: Notice[] = caveat ? [{ level: "info", text: `About ${fitName(fit)}: ${caveat}` }] : [];
  if (fit.labels.unshrunk && fit.has_causes)
    about.push({
      level: "info",
      text: "Each cell type has its own FDR here, so the counts can differ from the places above.",
    });
  return (
    <section class="stack" aria-label="Hits by cell type">
      <div class="answer">
        <div class="stack-s">
          <h3>{answer.headline}</h3>
          <Points points={[...answer.points, ...hitsAgainstTruth(scores, fit)]} />
          <Notices notices={[...about, ...fit.notices.filter(({ level }) => level !== "warning")]} />
        </div>
        {chart && <Figure chart={chart} />}
      </div>
    </section>
  );
}
