import * as Plot from "@observablehq/plot";
import { type Chart, shorten } from "../../charts/chart";
import { integer, percent } from "../../format";
import type { BenchmarkCurve } from "../../generated/BenchmarkCurve";
import type { LabCatalogue } from "../../generated/LabCatalogue";
import { axis, FRAME, GUIDE, lines, type Shown, shareAxis, slanted, spelledOut } from "./plotting";

const STRATA = "Mean count, at least";
const AXES: Record<BenchmarkCurve, [string, string]> = {
  top_tdr: ["Top genes, as if of 30,000", "True discovery rate"],
  roc: ["False positive rate", "True positive rate"],
  calibration: ["Nominal FDR", "Observed FDR"],
  power_by_expression: [STRATA, "Sensitivity"],
  fdr_by_expression: [STRATA, "Observed FDR"],
  power_by_cell_type: ["Cell type", "Sensitivity"],
};

/** One curve of each method, in one setting. */
export function curveChart(shown: Shown, about: LabCatalogue["curves"][number], setting: number): Chart {
  const [curve, title, meaning, numbers] = about;
  const cells = shown.cells.filter((cell) => cell.setting === setting);
  const positions = numbers.length > 0 ? numbers : (cells[0]?.cell_types ?? []);
  const points = cells.flatMap((cell) =>
    positions.flatMap((x, index) => {
      const y = cell.curves[curve]?.[index] ?? null;
      return y === null ? [] : { ...cell, x, y };
    }),
  );
  const [xLabel, yLabel] = AXES[curve];
  const diagonal = curve === "roc" || curve === "calibration";
  const named = (at: number | string) => (typeof at === "string" ? shorten(at) : integer(at));
  const steps = axis(xLabel, { type: "point", domain: positions, ticks: undefined, tickFormat: named });
  const across = (width: number): Plot.ScaleOptions => {
    if (diagonal) return shareAxis(xLabel, { grid: false });
    return curve === "top_tdr"
      ? axis(xLabel, { ticks: 3 })
      : { ...steps, ...slanted(positions.length, width) };
  };
  const scenario = shown.plan.settings.length > 1 ? ` Scenario: ${shown.plan.settings[setting]?.label}.` : "";
  return {
    title: spelledOut(title),
    description: `${meaning}${curve === "calibration" ? " Above the dotted line, a method makes more false calls than it says." : ""}${scenario}`,
    legend: shown.legend,
    plot: (width) => ({
      ...FRAME,
      marginBottom: across(width).tickRotate ? 72 : FRAME.marginBottom,
      x: across(width),
      y: shareAxis(yLabel, curve === "calibration" ? { zero: true, nice: true } : { domain: [0, 1] }),
      color: { type: "identity" },
      marks: [
        diagonal ? Plot.link([0], { x1: 0, y1: 0, x2: numbers.at(-1), y2: numbers.at(-1), ...GUIDE }) : null,
        lines(points, percent, positions.length <= 12),
      ],
    }),
  };
}
