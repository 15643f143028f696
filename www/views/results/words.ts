/** How rows are put into words. */
import { DOWN, NEUTRAL, UP } from "../../charts/palette";
import { number } from "../../format";
import type { HitVerdict } from "../../generated/HitVerdict";
import type { Method } from "../../generated/Method";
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

export const KNOWN_SIGN = "◆";

export const fdrName = (method: Method) => (method === "cedar" ? "FDR (optimistic)" : "FDR");

export const statusName = (status: Status) => status.replaceAll("_", " ");

export const reason = (status: Status) =>
  catalogue.value?.statuses.find(([code]) => code === status)?.[1] ?? "";

export const note = ({ status, ambiguous_with }: ResultRow) =>
  ambiguous_with ? `may be ${ambiguous_with} instead` : status === "ok" ? "" : statusName(status);

export const interval = ({ lower, upper }: ResultRow) =>
  Number.isNaN(lower) ? "" : `(${number(lower)} to ${number(upper)})`;

const EXTRA_NAMES: Record<string, string> = {
  posterior: "Posterior",
  joint_fdr: "Joint FDR",
  any_change: "Chance of any change",
};

/** Whether a method's own column is shown without being asked for. */
export const isKeyExtra = (name: string) => name in EXTRA_NAMES;

export const extraName = (name: string) => EXTRA_NAMES[name] ?? name.replaceAll("_", " ");
