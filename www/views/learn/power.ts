import * as Plot from "@observablehq/plot";
import type { Chart } from "../../charts/chart";
import { MARKED, NEUTRAL } from "../../charts/palette";
import { integer, percent } from "../../format";
import type { PowerLesson } from "../../generated/PowerLesson";
import { axis, FRAME, shareAxis, slanted } from "../lab/plotting";
import { EVIDENCE, evidence, type Lesson, lab, people, scatter } from "./lesson";

const TOP = 20;
const READS = [1, 10, 100, 1000, 10_000];

function evidenceChart({ changes }: PowerLesson): Chart {
  const points = (called: boolean) =>
    changes
      .filter(([, test]) => test.called === called)
      .map(([reads, test]): [number, number] => [reads, evidence(test.p_value, TOP)]);
  return {
    title: "Every true change",
    description: "Each dot is a gene that really doubled or halved in monocytes.",
    legend: [
      { label: "Found", colour: MARKED },
      { label: "Missed", colour: NEUTRAL },
    ],
    plot: () => ({
      ...FRAME,
      x: axis("The gene’s mean reads", {
        type: "log",
        domain: [1, 10_000],
        clamp: true,
        ticks: READS,
        tickFormat: integer,
      }),
      y: axis(EVIDENCE, { domain: [0, TOP], grid: true }),
      marks: [scatter(points(false), NEUTRAL), scatter(points(true), MARKED)],
    }),
  };
}

function strataChart({ strata }: PowerLesson): Chart {
  return {
    title: "Changes found, from weak genes to strong",
    description: "The same genes, in bins by their mean number of reads.",
    legend: [{ label: "Found", colour: MARKED }],
    plot: (width) => ({
      ...FRAME,
      marginBottom: 50,
      x: axis("Mean reads, at least", {
        type: "band",
        domain: strata.map(([from]) => from),
        ticks: undefined,
        ...slanted(strata.length, width),
      }),
      y: shareAxis("Share found", { domain: [0, 1] }),
      marks: [Plot.barY(strata, { x: ([from]) => from, y: ([, found]) => found, fill: MARKED })],
    }),
  };
}

export const power: Lesson<"share" | "depth" | "people"> = {
  id: "power",
  tab: "Rare and weak",
  title: "Rare cell types and weak genes are hard",
  paragraphs: [
    "A cell type speaks in the blend only as loudly as its share. If a gene doubles in cells that make up 5% of the tissue, the blend rises by about 5%, which is no more than people differ anyway.",
    "Counting adds noise of its own. A gene with 10 reads wobbles by about 30% from chance alone; one with 1,000 reads, by 3%. Here about 300 genes double or halve in monocytes. How many can you find?",
  ],
  sliders: {
    share: { label: "Share of monocytes", min: 0.02, max: 0.5, step: 0.01, start: 0.2, format: percent },
    depth: {
      label: "Sequencing depth",
      min: -3,
      max: 4,
      step: 1,
      start: 0,
      format: (log2) => (log2 < 0 ? `÷ ${2 ** -log2}` : `× ${2 ** log2}`),
    },
    people: people(40),
  },
  suggestion:
    "Lower the share to 5%. Try to win the genes back, first with deeper sequencing and then with more people.",
  takeaway:
    "Deeper sequencing rescues weak genes, but a rare cell type needs many more people. Finding nothing in a rare cell type does not mean that nothing changed.",
  async demonstrate({ share, depth, people }, seed) {
    const lesson = await lab.powerLesson(share, 2 ** depth, people, seed);
    const [found, all] = [lesson.changes.filter(([, { called }]) => called).length, lesson.changes.length];
    return {
      finding: `The study finds ${found} of the ${all} true changes in monocytes (${percent(found / all)}).`,
      charts: [evidenceChart(lesson), strataChart(lesson)],
    };
  },
};
