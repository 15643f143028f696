import * as Plot from "@observablehq/plot";
import type { Chart } from "../../charts/chart";
import { MARKED, NEUTRAL } from "../../charts/palette";
import type { PenaltyFit } from "../../generated/PenaltyFit";
import type { PenaltyLesson } from "../../generated/PenaltyLesson";
import { axis, FRAME, GUIDE, shareAxis } from "../lab/plotting";
import { type Lesson, lab, scatter } from "./lesson";

const RANGE = [-30, 50];
const BEFORE = "Difference with no penalty";

/** A value of each gene, against its difference before any penalty. */
function genes({ changed, fits: [plain] }: PenaltyLesson, values: number[]) {
  const points = (wanted: boolean) =>
    plain.differences.flatMap((x, gene): [number, number][] =>
      changed[gene] === wanted ? [[x, values[gene] ?? Number.NaN]] : [],
    );
  return [scatter(points(false), NEUTRAL), scatter(points(true), MARKED)];
}

const LEGEND = [
  { label: "Truly changed", colour: MARKED },
  { label: "Unchanged", colour: NEUTRAL },
];

function weightChart(lesson: PenaltyLesson): Chart {
  return {
    title: "How hard SCAD pulls",
    description: "Small differences bear the whole penalty, and large ones none of it.",
    legend: LEGEND,
    plot: () => ({
      ...FRAME,
      x: axis(BEFORE, { domain: RANGE, clamp: true }),
      y: shareAxis("Share of the penalty", { domain: [0, 1] }),
      marks: genes(lesson, lesson.weights),
    }),
  };
}

function resultChart(title: string, description: string, lesson: PenaltyLesson, fit: PenaltyFit): Chart {
  return {
    title,
    description,
    legend: LEGEND,
    plot: () => ({
      ...FRAME,
      x: axis(BEFORE, { domain: RANGE, clamp: true }),
      y: axis("Difference with the penalty", { domain: RANGE, clamp: true, grid: true }),
      marks: [
        Plot.line(
          RANGE.map((end) => [end, end]),
          GUIDE,
        ),
        genes(lesson, fit.differences),
      ],
    }),
  };
}

export const penalty: Lesson<"lambda" | "zeta"> = {
  id: "penalty",
  tab: "The SCAD penalty",
  title: "Quieten the noise, and spare the real changes",
  paragraphs: [
    "Most genes do not change, yet noise gives every one a small difference between the groups. A penalty pulls these differences towards zero. The simplest one, called ridge, pulls on all of them, and so shrinks the real changes too.",
    "The method SCADIE uses a penalty called SCAD instead. It pulls fully on differences up to a threshold, ζ (zeta), and then gradually lets go. Each dot below is one gene in one cell type.",
  ],
  sliders: {
    lambda: { label: "Strength of the penalty (λ)", min: 0, max: 10, step: 0.25, start: 5, format: String },
    zeta: { label: "Threshold (ζ)", min: 0.5, max: 20, step: 0.5, start: 4, format: String },
  },
  suggestion:
    "Slide the threshold all the way up, and SCAD turns into ridge. Slide it all the way down, and the noise comes back. Where are both errors small?",
  takeaway:
    "SCAD bets that small differences are noise and large ones are real. It works when the threshold lies between the two; a real change as small as the noise is flattened with it.",
  async demonstrate({ lambda, zeta }, seed) {
    const lesson = await lab.penaltyLesson(zeta, lambda, seed);
    const [, ridge, scad] = lesson.fits;
    const errors = (kind: 0 | 1) => {
      const [none, withRidge, withScad] = lesson.fits.map(({ errors }) => errors[kind].toFixed(1));
      return `${none} with no penalty, ${withRidge} with ridge and ${withScad} with SCAD`;
    };
    return {
      finding: `In unchanged genes the typical error is ${errors(0)}. In changed genes it is ${errors(1)}.`,
      charts: [
        resultChart(
          "Ridge",
          "The real changes shrink too. A dot on the dotted line is untouched.",
          lesson,
          ridge,
        ),
        resultChart("SCAD", "Small differences are flattened; large ones stay near the line.", lesson, scad),
        weightChart(lesson),
      ],
    };
  },
};
