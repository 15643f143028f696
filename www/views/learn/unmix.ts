import * as Plot from "@observablehq/plot";
import type { Chart } from "../../charts/chart";
import { number, percent } from "../../format";
import type { UnmixLesson } from "../../generated/UnmixLesson";
import { axis, FRAME, shareAxis } from "../lab/plotting";
import { CONTROLS, groupOf, type Lesson, lab, PATIENTS, people } from "./lesson";

function regression({ shares, expression, truth, tests: [neutrophils, lymphocytes] }: UnmixLesson): Chart {
  const fitted = [
    { ...CONTROLS, left: lymphocytes.mean_reference, right: neutrophils.mean_reference },
    { ...PATIENTS, left: lymphocytes.mean_tested, right: neutrophils.mean_tested },
  ];
  const trueLevels = truth.flatMap((levels, type) =>
    levels.map((y, group) => ({ x: 1 - type, y, colour: groupOf(group, 2).colour, r: 9 - 2.5 * group })),
  );
  return {
    title: "One gene in everybody",
    description:
      "Each dot is a person. A line’s ends estimate the gene’s level in pure cells; the rings mark the true levels.",
    legend: [CONTROLS, PATIENTS],
    plot: () => ({
      ...FRAME,
      height: 360,
      x: shareAxis("Share of neutrophils", { domain: [0, 1], inset: 12, grid: false }),
      y: axis("Expression in the blend", { domain: [0, 130], grid: true }),
      color: { type: "identity" },
      r: { type: "identity" },
      marks: [
        Plot.text(["← Pure lymphocytes"], { frameAnchor: "top-left", dy: -17 }),
        Plot.text(["Pure neutrophils →"], { frameAnchor: "top-right", dy: -17 }),
        Plot.dot(shares, {
          x: shares,
          y: expression,
          fill: (_, sample) => groupOf(sample, shares.length).colour,
          fillOpacity: 0.7,
          r: 3.5,
        }),
        Plot.link(fitted, {
          x1: 0,
          x2: 1,
          y1: "left",
          y2: "right",
          stroke: "colour",
          strokeWidth: 2,
          clip: true,
        }),
        Plot.dot(trueLevels, { x: "x", y: "y", r: "r", stroke: "colour", strokeWidth: 2 }),
      ],
    }),
  };
}

export const unmix: Lesson<"fold" | "spread" | "people"> = {
  id: "unmix",
  tab: "Unmixing",
  title: "A straight line unmixes the blend",
  paragraphs: [
    "People differ in their mix of cells, and that is a gift. Plot a gene against each person’s share of neutrophils, and the dots fall along a line. Follow the line to 100% and you have the gene’s level in pure neutrophils; follow it to 0% and you have lymphocytes. No cell was sorted.",
    "Fit one line for controls and one for patients. A gap at the right end is a change in neutrophils, and a gap at the left end is a change in lymphocytes. This is regression on proportions, the heart of most methods in cellsift.",
  ],
  sliders: {
    fold: {
      label: "True change in neutrophils",
      min: 0.5,
      max: 3,
      step: 0.1,
      start: 2,
      format: (fold) => (fold === 1 ? "none" : `× ${fold}`),
    },
    spread: {
      label: "Spread of people’s mixes",
      min: 0.01,
      max: 0.25,
      step: 0.01,
      start: 0.15,
      format: (spread) => `± ${percent(spread)}`,
    },
    people: people(20),
  },
  suggestion:
    "Lower the spread until everyone’s mix is nearly the same, and press “Draw new people” a few times. Watch the ends of the lines swing away from the rings.",
  takeaway:
    "Unmixing lives on the differences between people’s mixes. If everyone has the same mix, you can see that a gene changed, but not in which cells.",
  async demonstrate({ fold, spread, people }, seed) {
    const lesson = await lab.unmixLesson(fold, spread, people, seed);
    const [inNeutrophils, inLymphocytes] = lesson.tests.map(({ mean_reference, mean_tested }, type) => {
      const [before = 0, after = 0] = lesson.truth[type] ?? [];
      const levels = (from: number, to: number) => `${number(Math.round(from))} to ${number(Math.round(to))}`;
      return `${levels(mean_reference, mean_tested)} (truly ${levels(before, after)})`;
    });
    return {
      finding: `From controls to patients, the lines say that the gene goes from ${inNeutrophils} in neutrophils, and from ${inLymphocytes} in lymphocytes.`,
      charts: [regression(lesson)],
    };
  },
};
