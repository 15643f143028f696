/** A simulated study's results against its truth, as points of an answer. */
import { useQuery } from "../../engine/useQuery";
import { count, integer, percent } from "../../format";
import type { AnswerPoint } from "../../generated/AnswerPoint";
import type { Scores } from "../../generated/Scores";
import { truth } from "../../state/results";
import { explore, type Fit, fitName } from "./api";

export const useScores = ({ comparison }: Fit) =>
  useQuery(
    async () => (truth.value ? explore.score(truth.value, comparison) : undefined),
    [truth.value, comparison],
  ).value;

const point = (text: string) => [
  { topic: "Truth", text: `This study is simulated. With the FDR below 5% and any fold change, ${text}.` },
];

export function verdictsAgainstTruth(scores: Scores | undefined): AnswerPoint[] {
  if (!scores?.verdicts) return [];
  const { changed, called, right, placed, rightly_placed } = scores.verdicts;
  if (called === 0) return point(`none of its ${count(changed, "changed gene")} is found inside cells`);
  const places = placed > 0 ? `; ${integer(rightly_placed)} of ${count(placed, "place")} are right` : "";
  return point(
    `${integer(right)} of the ${count(called, "gene")} found inside cells are among the ${integer(changed)} that changed${places}`,
  );
}

export function hitsAgainstTruth(scores: Scores | undefined, fit: Fit): AnswerPoint[] {
  const score = scores?.methods.find(([method]) => method === fit.method)?.[1];
  if (!score) return [];
  const { calls, fdr, power } = score;
  if (calls === 0) return point(`${fitName(fit)} finds none of its real changes in their cell types`);
  return point(
    `${integer(Math.round(calls * (1 - fdr)))} of ${fitName(fit)}'s ${count(calls, "hit")} are real (${percent(fdr, 1)} false), which is ${percent(power)} of all real changes`,
  );
}
