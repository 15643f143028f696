import { useMemo } from "preact/hooks";
import { Failure } from "../../components/Failure";
import { Notices } from "../../components/Message";
import { type Query, useQuery } from "../../engine/useQuery";
import { count, integer, percent } from "../../format";
import type { Score } from "../../generated/Score";
import { truth } from "../../state/results";
import { thresholds } from "../../state/selection";
import { explore, type Fit, fitName, type ViewProps } from "./api";
import { type Answered, leadingKind, loadAnswer } from "./charts/causes";
import { Points } from "./MethodAnswer";
import { Scatter } from "./Scatter";

export const useStudyAnswer = (tissue: Fit | null) =>
  useQuery(async () => (tissue ? loadAnswer(tissue) : undefined), [tissue, thresholds.value]);

function againstTruth(name: string, { calls, fdr, power }: Score): string {
  const start = "This study is simulated, so the truth is known. With the FDR below 5% and any fold change,";
  return calls === 0
    ? `${start} ${name} finds none of its real changes in their cell types.`
    : `${start} ${integer(Math.round(calls * (1 - fdr)))} of ${name}'s ${count(calls, "hit")} by cell type are real (${percent(fdr, 1)} false), which is ${percent(power)} of all real changes.`;
}

type Props = ViewProps & { answered: Query<Answered | undefined>; inside: Fit | null };

/** The answer that leads: a few sentences, and one figure. `fit` is the whole tissue's. */
export function StudyAnswer({ fit, known, answered, inside }: Props) {
  const { value: scores } = useQuery(
    async () => (truth.value ? explore.score(truth.value, fit.comparison) : []),
    [truth.value, fit.comparison],
  );
  const kind = useMemo(() => leadingKind(fit), [fit]);
  if (!answered.value) return <Failure error={answered.error} />;

  const { answer, marks } = answered.value;
  const score = scores?.find(([method]) => method === inside?.method)?.[1];
  const scored = score && inside ? [{ topic: "Truth", text: againstTruth(fitName(inside), score) }] : [];
  return (
    <section class="answer" aria-label="The answer">
      <div class="stack-s">
        <h3 aria-live="polite">{answer.headline}</h3>
        <Points points={[...answer.points, ...scored]} />
        <Notices notices={inside?.notices.filter(({ level }) => level === "warning") ?? []} />
      </div>
      {kind && <Scatter fit={fit} known={known} cellType={0} kind={kind} marks={marks} />}
    </section>
  );
}
