import type { Chart } from "../../charts/chart";
import { results } from "../../state/results";
import { callsAlone, overlap, pairScatter, upset } from "./agreementCharts";
import { shuffleChart, survivalChart } from "./checkCharts";
import { dotPlot, setScores } from "./pathwayCharts";
import { checks, chosenPair, compare, openedSet, pathways, ruleText, scope } from "./state";

/** Agreement if several methods ran, and the pathways and checks last made from these results. */
export async function reportCharts(): Promise<Chart[]> {
  if (!results.value) return [];
  const [tested, opened, made] = [pathways.value, openedSet.value, checks.value];
  const charts = [
    ...(await agreementCharts()),
    tested && dotPlot(tested),
    tested && setScores(await compare.pathwayDetail(opened ?? 0)),
    made?.shuffles.length ? shuffleChart(made) : null,
    made?.survival.length ? survivalChart(made) : null,
  ];
  return charts.filter((chart) => chart !== null);
}

async function agreementCharts(): Promise<Chart[]> {
  const asked = { ...scope.value, cellType: null };
  const [first, second] = (await compare.fitFacts(asked.comparison)).filter(({ comparable }) => comparable);
  if (!first || !second) return [];
  const pair = chosenPair.value ?? [first.method, second.method];
  const agreement = await compare.methodAgreement(asked);
  const charts = [
    ...(agreement.called > 0 ? [upset, callsAlone, overlap].map((chart) => chart(agreement)) : []),
    pairScatter(await compare.pairScatter(asked, ...pair, "evidence"), pair, "evidence"),
  ];
  // The page says this once, above the figures; in the report each stands alone.
  const context = `A call is a rise or a fall of one gene in one cell type, for ${results.value?.comparisons[asked.comparison]}, ${ruleText(asked)}.`;
  return charts.map((chart) => ({ ...chart, description: `${chart.description} ${context}` }));
}
