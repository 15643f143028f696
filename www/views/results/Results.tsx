import { Failure } from "../../components/Failure";
import { Tabs } from "../../components/Tabs";
import { useQuery } from "../../engine/useQuery";
import { results } from "../../state/results";
import { comparison, method, openedGene, thresholds } from "../../state/selection";
import { viewSignal } from "../../state/view";
import { Agreement } from "../compare/Agreement";
import { Checks } from "../compare/Checks";
import { Pathways } from "../compare/Pathways";
import { chosenFit, explore, type Fit, selectionOf } from "./api";
import { Controls } from "./Controls";
import { Diagnostics } from "./Diagnostics";
import { GeneDialog } from "./GeneDialog";
import { HeatMap } from "./HeatMap";
import { KnownList } from "./KnownList";
import { Plots } from "./Plots";
import { RowTable } from "./RowTable";
import { Summary } from "./Summary";
import { knownText } from "./state";
import "./results.css";

const TABS = ["Genes", "Heat map", "Known genes", "Diagnostics", "Agreement", "Pathways", "Checks"] as const;
const chosenTab = viewSignal<(typeof TABS)[number]>("tab", "Genes");

/** Starts afresh for each run, so that nothing of the last is ever shown with it. */
export const Results = () => <Run key={results.value} />;

function Run() {
  const { value: fit, error } = useQuery(chosenFit, [comparison.value, method.value]);
  return (
    <div class="stack-l">
      <Controls />
      <Failure error={error} />
      {fit && <Views fit={fit} />}
    </div>
  );
}

function Views({ fit }: { fit: Fit }) {
  const hasList = knownText.value.trim() !== "";
  const { value: known, error } = useQuery(
    async () => (hasList ? explore.exploreKnown(selectionOf(fit), knownText.peek()) : undefined),
    [fit, knownText.value, hasList && thresholds.value],
  );
  const several = (results.value?.recipe.methods.length ?? 0) > 1;
  const tabs = TABS.filter((name) => several || name !== "Agreement");
  const tab = tabs.includes(chosenTab.value) ? chosenTab.value : "Genes";
  const shared = { fit, known };
  return (
    <>
      <Summary fit={fit} />
      <Tabs
        label="Views of the results"
        tabs={tabs.map((value) => ({ value, label: value }))}
        value={tab}
        onChange={(value) => {
          chosenTab.value = value;
        }}
      >
        {tab === "Genes" && <Plots {...shared} />}
        {tab === "Genes" && <RowTable {...shared} />}
        {tab === "Heat map" && <HeatMap {...shared} />}
        {tab === "Known genes" && <KnownList {...shared} error={error} />}
        {tab === "Diagnostics" && <Diagnostics {...shared} />}
        {tab === "Agreement" && <Agreement />}
        {tab === "Pathways" && <Pathways />}
        {tab === "Checks" && <Checks />}
      </Tabs>
      {openedGene.value !== null && <GeneDialog key={openedGene.value} fit={fit} gene={openedGene.value} />}
    </>
  );
}
