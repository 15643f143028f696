import * as Plot from "@observablehq/plot";
import type { Chart } from "../../charts/chart";
import { NEUTRAL, UP } from "../../charts/palette";
import { percent } from "../../format";
import type { LessonTest } from "../../generated/LessonTest";
import { axis, FRAME, shareAxis } from "../lab/plotting";
import { CONTROLS, EVIDENCE, evidence, groupOf, type Lesson, lab, PATIENTS, people, scatter } from "./lesson";

const CONTROL_SHARE = 0.4;
const TOP = 12;

function mixChart(shares: number[]): Chart {
  const group = (_: number, sample: number) => groupOf(sample, shares.length);
  return {
    title: "The mix of cells",
    description: "Each bar is one person’s share of neutrophils; the rest are lymphocytes.",
    legend: [CONTROLS, PATIENTS],
    plot: () => ({
      ...FRAME,
      x: axis("People", { ticks: [] }),
      y: shareAxis("Share of neutrophils", { domain: [0, 1] }),
      color: { type: "identity" },
      marks: [
        Plot.rectY(shares, {
          x1: (_, sample) => sample,
          x2: (_, sample) => sample + 0.8,
          y: (share) => share,
          fill: (share, sample) => group(share, sample).colour,
        }),
      ],
    }),
  };
}

function volcano(title: string, description: string, tests: LessonTest[]): Chart {
  const points = (called: boolean) =>
    tests
      .filter((test) => test.called === called)
      .map((test): [number, number] => [test.log2_fold_change, evidence(test.p_value, TOP)]);
  return {
    title,
    description,
    legend: [
      { label: "Called changed", colour: UP },
      { label: "Not called", colour: NEUTRAL },
    ],
    plot: () => ({
      ...FRAME,
      x: axis("Log2 fold change", { domain: [-1.2, 1.2], clamp: true }),
      y: axis(EVIDENCE, { domain: [0, TOP], grid: true }),
      marks: [scatter(points(false), NEUTRAL), scatter(points(true), UP)],
    }),
  };
}

const calls = (tests: LessonTest[]) => tests.filter(({ called }) => called).length;

export const mix: Lesson<"share" | "people"> = {
  id: "mix",
  tab: "A false alarm",
  title: "A change in the mix can look like a change in genes",
  paragraphs: [
    "A tissue sample is a blend of cells, and each cell type uses its own set of genes. If patients have more neutrophils in their blood, every gene that neutrophils favour goes up in the blend, although no cell behaves differently.",
    "Here is blood with just two cell types and 300 genes. Not one gene changes inside any cell, so every call is a false alarm. Neutrophils make up 40% of the controls’ blood.",
  ],
  sliders: {
    share: { label: "Neutrophils in patients", min: 0.2, max: 0.7, step: 0.01, start: 0.55, format: percent },
    people: people(30),
  },
  suggestion:
    "Set the patients to 40%, then nudge them up to 46%. Now add people: does a larger study make the false alarms go away?",
  takeaway:
    "An ordinary test cannot tell more cells from busier cells, and more samples only make it surer of the wrong story. Compare the mix of cells first.",
  async demonstrate({ share, people }, seed) {
    const { shares, whole_tissue, within_type } = await lab.mixLesson(CONTROL_SHARE, share, people, seed);
    return {
      finding: `The ordinary test calls ${calls(whole_tissue)} of ${whole_tissue.length} genes changed. The test that knows the mix calls ${calls(within_type)}. The truth is 0.`,
      charts: [
        mixChart(shares),
        volcano("Ordinary test", "Each dot is a gene, compared in the whole tissue.", whole_tissue),
        volcano("Test that knows the mix", "The same genes, compared inside neutrophils.", within_type),
      ],
    };
  },
};
