import * as Plot from "@observablehq/plot";
import { useMemo } from "preact/hooks";
import type { Chart } from "../../charts/chart";
import { Figure } from "../../charts/Figure";
import { category, swatches } from "../../charts/palette";
import { Message } from "../../components/Message";
import { integer, percent } from "../../format";
import type { PowerAnswer } from "../../generated/PowerAnswer";
import type { PowerQuestion } from "../../generated/PowerQuestion";
import { sentence } from "../../state/problem";
import { axis, FRAME, GUIDE, lines, shareAxis } from "./plotting";

export const foldName = (log2: number) => `${Number((2 ** log2).toFixed(1))}-fold`;
export const depthName = (depth: number) => (depth === 1 ? "Usual" : `${depth} × usual`);

function powerChart(title: string, answers: PowerAnswer[], { sizes, target_power }: PowerQuestion): Chart {
  const points = answers.flatMap(({ cell_type, power }, index) =>
    power.map(([x, y]) => ({ x, y, method: cell_type, colour: category(index), dashed: false })),
  );
  const domain = [Math.min(...sizes), Math.max(...sizes)];
  return {
    title,
    description:
      "Power to find a change, and to find it in each cell type, by the number of people in a group.",
    legend: swatches(answers.map(({ cell_type }) => cell_type)),
    plot: () => ({
      ...FRAME,
      x: axis("People a group", { type: "log", domain, ticks: sizes, tickFormat: integer, inset: 12 }),
      y: shareAxis("Power", { domain: [0, 1] }),
      color: { type: "identity" },
      marks: [Plot.ruleY([target_power], GUIDE), lines(points, percent)],
    }),
  };
}

type Props = { question: PowerQuestion; answers: PowerAnswer[]; covered: boolean; refusal: string | null };

/** For each size of change and depth, the curves and, once every group size has been tried, the sentences. */
export function PowerAnswers({ question, answers, covered, refusal }: Props) {
  const conditions = useMemo(() => {
    const titleOf = ({ log2_fold_change, depth }: PowerAnswer) =>
      `${foldName(log2_fold_change)} changes at ${depthName(depth).toLowerCase()} depth`;
    return [...new Set(answers.map(titleOf))].map((title) => {
      const own = answers.filter((answer) => titleOf(answer) === title);
      return { own, chart: powerChart(title, own, question) };
    });
  }, [answers]);
  return (
    <>
      {refusal && (
        <Message tone="warning" heading="Left out">
          Some of the studies could not be analysed. {sentence(refusal)}
        </Message>
      )}
      {covered && !refusal && answers.length === 0 && (
        <p>No gene changed in these studies, so there is no power to measure.</p>
      )}
      {conditions.map(({ own, chart }) => (
        <div key={chart.title} class="columns-wide power">
          <Figure chart={chart} />
          {covered ? (
            <ul class="answers" aria-label={chart.title}>
              {own.map(({ cell_type, sentence, needed }) => (
                <li key={cell_type} class={needed === null ? "muted" : "reached"}>
                  {sentence}
                </li>
              ))}
            </ul>
          ) : (
            <p class="muted">The answers appear once every size has been tried.</p>
          )}
        </div>
      ))}
      {covered && answers.length > 0 && (
        <p class="help prose">
          Power counts weakly expressed genes too, so a high target may be out of reach at any size. Real
          studies also have batches and errors in their proportions: take these numbers as the least you need.
        </p>
      )}
    </>
  );
}
