import { useMemo } from "preact/hooks";
import { Disclosure } from "../../components/Disclosure";
import { Failure } from "../../components/Failure";
import { Cautions } from "../../components/Message";
import { type Query, useQuery } from "../../engine/useQuery";
import { thresholds } from "../../state/selection";
import type { Fit, ViewProps } from "./api";
import { type Answered, leadingKind, loadAnswer } from "./charts/causes";
import { Points } from "./MethodAnswer";
import { Scatter } from "./Scatter";
import { useScores, verdictsAgainstTruth } from "./truth";

export const useStudyAnswer = (tissue: Fit | null) =>
  useQuery(async () => (tissue ? loadAnswer(tissue) : undefined), [tissue, thresholds.value]);

type Props = ViewProps & { answered: Query<Answered | undefined> };

/** The answer that leads: a few sentences, and one figure. `fit` is the whole tissue's. */
export function StudyAnswer({ fit, known, answered }: Props) {
  const scores = useScores(fit);
  const kind = useMemo(() => leadingKind(fit), [fit]);
  if (!answered.value) return <Failure error={answered.error} />;

  const { answer, marks } = answered.value;
  return (
    <section class="answer" aria-label="The answer">
      <div class="stack-s">
        <h3 aria-live="polite">{answer.headline}</h3>
        <Points points={[...answer.points, ...verdictsAgainstTruth(scores)]} />
        <Cautions texts={answer.cautions} />
        {answer.basis.length > 0 && (
          <Disclosure summary="What this rests on, and what more samples would buy">
            <Points points={answer.basis} />
          </Disclosure>
        )}
      </div>
      {kind && <Scatter fit={fit} known={known} cellType={0} kind={kind} marks={marks} />}
    </section>
  );
}
