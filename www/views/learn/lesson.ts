import * as Plot from "@observablehq/plot";
import type { Chart } from "../../charts/chart";
import { DOWN, UP } from "../../charts/palette";
import { engine } from "../../engine/client";

export type Slider = {
  label: string;
  min: number;
  max: number;
  step: number;
  start: number;
  format: (value: number) => string;
};

/** What the sliders' positions lead to, in words and in figures. */
export type Demonstration = { finding: string; charts: Chart[] };

export type Lesson<Name extends string = string> = {
  /** Its name in links. */
  id: string;
  tab: string;
  title: string;
  paragraphs: string[];
  sliders: Record<Name, Slider>;
  suggestion: string;
  takeaway: string;
  demonstrate(settings: Record<Name, number>, seed: number): Promise<Demonstration>;
};

export const lab = engine();

export const people = (start: number): Slider => ({
  label: "People in each group",
  min: 5,
  max: 100,
  step: 5,
  start,
  format: String,
});

export const CONTROLS = { label: "Controls", colour: DOWN };
export const PATIENTS = { label: "Patients", colour: UP };

/** Controls come first, and the groups are equal. */
export const groupOf = (sample: number, samples: number) => (sample < samples / 2 ? CONTROLS : PATIENTS);

/** Many dots of one colour as a single path, which draws far faster than as many circles. */
export function scatter(points: [number, number][], colour: string, size = 5) {
  const pairs = points.flatMap((point) => [point, [Number.NaN, Number.NaN]]);
  return Plot.line(pairs, { stroke: colour, strokeWidth: size, strokeLinecap: "round", strokeOpacity: 0.75 });
}

/** The height of a p-value in a figure whose top is at `most`. */
export const evidence = (p: number, most: number) => Math.min(most, -Math.log10(p));
export const EVIDENCE = "Evidence (−log10 p)";
