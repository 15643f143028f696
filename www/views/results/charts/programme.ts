import * as Plot from "@observablehq/plot";
import type { Chart } from "../../../charts/chart";
import { colourScale, swatches } from "../../../charts/palette";
import type { ProgrammeView } from "../../../generated/ProgrammeView";
import { byGroup, CENTRED } from "./axes";

export function scoresChart({ name, title, place, groups }: ProgrammeView): Chart {
  const names = groups.map((group) => group.name);
  const { options, marks } = byGroup(groups.map(({ scores, ...group }) => ({ ...group, values: scores })));
  return {
    title: `${name} in each sample (${place})`,
    description: `Each sample's score on programme ${name} (${title}), with each group's mean.`,
    plot: () => ({
      ...options,
      x: { ...CENTRED, label: "Score", grid: true, inset: 8, tickSpacing: 70 },
      color: colourScale(swatches(names)),
      marks: [Plot.ruleX([0], { strokeOpacity: 0.3 }), marks],
    }),
  };
}
