/** The answer's figure: each gene's change from the mix against its change inside cells. */
import { placeColours } from "../../../charts/palette";
import type { GeneCause } from "../../../generated/GeneCause";
import type { GeneClass } from "../../../generated/GeneClass";
import type { StudyAnswer } from "../../../generated/StudyAnswer";
import { explore, type Fit, selectionOf } from "../api";
import { CAUSES, ELSEWHERE } from "../words";
import { loadHits, type Marks, type ScatterKind, scatterKinds } from "./scatter";

const NAMED = 15;
const HEIGHT = 360;

const CAUSE_PLOT: ScatterKind = {
  name: "The mix or the cells?",
  x: "mix",
  y: "within",
  help: "Each gene's change in the tissue has two parts: one from the mix of cells, and one from inside them.",
};

/** Without causes, the whole tissue's volcano leads. */
export function leadingKind(tissue: Fit): ScatterKind | undefined {
  const kind = showsCauses(tissue) ? CAUSE_PLOT : scatterKinds(tissue)[0];
  return kind && { ...kind, height: HEIGHT };
}

/** A test of all groups at once has verdicts, but no one change to split. */
export const showsCauses = ({ labels }: Fit) => labels.within !== null && labels.change !== null;

const coloursOf = (classes: GeneClass[]) =>
  placeColours(
    classes.flatMap(({ place }) => (typeof place === "object" ? place.named : [])),
    ELSEWHERE,
  );

/** The colour that a gene has in the answer's figure. */
export const colourOf = ({ verdict, place, is_narrow }: GeneCause, classes: GeneClass[]) =>
  place && is_narrow ? (coloursOf(classes).get(place) ?? ELSEWHERE) : CAUSES[verdict].colour;

function inWords({ verdict, place }: GeneClass, _: number, classes: GeneClass[]) {
  if (verdict !== "cells") return CAUSES[verdict];
  if (place === "not_placed") return { word: "inside cells, not placed finely", colour: CAUSES.cells.colour };
  if (place === "elsewhere") return { word: "in other places", colour: ELSEWHERE };
  return { word: `in ${place.named}`, colour: coloursOf(classes).get(place.named) ?? ELSEWHERE };
}

export type Answered = { answer: StudyAnswer; marks: Marks };

export async function loadAnswer(fit: Fit): Promise<Answered> {
  const selection = selectionOf(fit);
  const asked = explore.exploreStudyAnswer(selection);
  if (!fit.has_causes) {
    const [answer, marks] = await Promise.all([asked, loadHits(fit, 0, NAMED)]);
    return { answer, marks };
  }
  const [answer, numbers, named] = await Promise.all([
    asked,
    explore.exploreClasses(selection),
    explore.exploreNamedCauses(selection, NAMED),
  ]);
  return { answer, marks: { fit, numbers, named, kinds: answer.classes.map(inWords) } };
}
