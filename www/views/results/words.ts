/** How rows are put into words. */
import { DOWN, NEUTRAL, UP } from "../../charts/palette";
import { number } from "../../format";
import type { GeneCause } from "../../generated/GeneCause";
import type { GeneVerdict } from "../../generated/GeneVerdict";
import type { HitVerdict } from "../../generated/HitVerdict";
import type { ResultRow } from "../../generated/ResultRow";
import type { Status } from "../../generated/Status";
import { catalogue } from "../../state/recipe";

/** In the order of their numbers in Rust. */
export const VERDICTS: Record<HitVerdict, { word: string; sign: string; colour: string }> = {
  none: { word: "no call", sign: "", colour: NEUTRAL },
  up: { word: "up", sign: "▲", colour: UP },
  down: { word: "down", sign: "▼", colour: DOWN },
  changed: { word: "changed", sign: "●", colour: "#aa4499" },
};

/** Apart from the colours of cell types, which stand for places. */
export const CAUSES: Record<GeneVerdict, { word: string; colour: string }> = {
  none: { word: "no change found", colour: NEUTRAL },
  unclear: { word: "of unclear cause", colour: "#b9a787" },
  mix: { word: "from the mix", colour: "#5f7389" },
  cells: { word: "inside cells", colour: "#cc3355" },
};
export const ELSEWHERE = "#aa4499";

export const causeInWords = ({ verdict, place }: GeneCause) =>
  place ? `${CAUSES[verdict].word}: ${place}` : CAUSES[verdict].word;

export const KNOWN_SIGN = "◆";

export const statusName = (status: Status) => status.replaceAll("_", " ");

export const reason = (status: Status) =>
  catalogue.value?.statuses.find(([code]) => code === status)?.[1] ?? "";

export const note = ({ status, ambiguous_with }: ResultRow) =>
  ambiguous_with ? `may be ${ambiguous_with} instead` : status === "ok" ? "" : statusName(status);

export const interval = ({ lower, upper }: { lower: number; upper: number }) =>
  Number.isNaN(lower) ? "" : `(${number(lower)} to ${number(upper)})`;

const EXTRA_NAMES: Record<string, string> = {
  posterior: "Posterior",
  joint_fdr: "Joint FDR",
  any_change: "Chance of any change",
  unshrunk_log2_fold_change: "Unshrunk",
};

/** Whether a method's own column is shown without being asked for. */
export const isKeyExtra = (name: string) => name in EXTRA_NAMES;

export const extraName = (name: string) => EXTRA_NAMES[name] ?? name.replaceAll("_", " ");
