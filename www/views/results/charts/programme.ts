import { scoresByGroup } from "../../../charts/axes";
import type { Chart } from "../../../charts/chart";
import type { ProgrammeView } from "../../../generated/ProgrammeView";

export const scoresChart = ({ name, title, place, groups }: ProgrammeView): Chart => ({
  title: `${name} in each sample (${place})`,
  description: `Each sample's score on programme ${name} (${title}), with each group's mean.`,
  plot: scoresByGroup(groups),
});
