import { Failure } from "../../components/Failure";
import { Tabs } from "../../components/Tabs";
import { useQuery } from "../../engine/useQuery";
import { results } from "../../state/results";
import { comparison, method, openedGene, thresholds } from "../../state/selection";
import { viewSignal } from "../../state/view";
import { Agreement } from "../compare/Agreement";
import { Checks } from "../compare/Checks";
import { Manhattan } from "../compare/Manhattan";
import { Pathways } from "../compare/Pathways";
import { chosenFits, explore, type Fits, selectionOf } from "./api";
import { Controls } from "./Controls";
import { Diagnostics } from "./Diagnostics";
import { GeneDialog } from "./GeneDialog";
import { HeatMap, SampleHeatMap } from "./HeatMap";
import { KnownList } from "./KnownList";
import { MethodAnswer } from "./MethodAnswer";
import { Plots } from "./Plots";
import { Programmes } from "./Programmes";
import { RowTable } from "./RowTable";
import { SelectionBar } from "./SelectionBar";
import { StudyAnswer, useStudyAnswer } from "./StudyAnswer";
import { knownText } from "./state";
import "./results.css";

const chosenTab = viewSignal("tab", "");

/** Starts afresh for each run, so that nothing of the last is ever shown with it. */
export const Results = () => <Run key={results.value} />;

function Run() {
  const { value: fits, error } = useQuery(chosenFits, [comparison.value, method.value]);
  return (
    <div class="stack">
      <Controls isMethylation={(fits?.tissue ?? fits?.inside)?.is_methylation ?? false} />
      <Failure error={error} />
      {fits && <Views fits={fits} />}
    </div>
  );
}

/** The first is open at first: the genes' verdicts, unless the run was of methods that give none. */
function tabsOf({ tissue, inside }: Fits): string[] {
  const levels = [tissue && "Genes", inside && "By cell type"];
  return [
    ...(inside?.has_causes === false ? levels.toReversed() : levels),
    !!tissue?.programmes && "Programmes",
    "Heat map",
    "Pathways",
    "Known genes",
    "Diagnostics",
    (results.value?.recipe.methods.length ?? 0) > 1 && "Agreement",
    inside && "Checks",
  ].filter((name) => typeof name === "string");
}

function Views({ fits }: { fits: Fits }) {
  const { tissue, inside } = fits;
  const finest = inside ?? tissue;
  const hasList = knownText.value.trim() !== "";
  const { value: known, error } = useQuery(
    async () => (hasList && finest ? explore.exploreKnown(selectionOf(finest), knownText.peek()) : undefined),
    [finest, knownText.value, hasList && thresholds.value],
  );
  const answered = useStudyAnswer(tissue);
  const tabs = tabsOf(fits);
  const tab = tabs.includes(chosenTab.value) ? chosenTab.value : tabs[0];
  if (!finest || !tab) return null;
  return (
    <>
      {tissue && <StudyAnswer fit={tissue} known={known} answered={answered} />}
      <SelectionBar answered={answered.value} known={known} />
      <Tabs
        label="Views of the results"
        tabs={tabs.map((value) => ({ value, label: value }))}
        value={tab}
        onChange={(value) => {
          chosenTab.value = value;
        }}
      >
        {tab === "Genes" && tissue && (
          <RowTable fit={tissue} known={known} classes={answered.value?.answer.classes} />
        )}
        {tab === "Genes" && tissue && <Plots fit={tissue} known={known} />}
        {tab === "Genes" && tissue && <Manhattan fit={tissue} />}
        {tab === "By cell type" && inside && <MethodAnswer fit={inside} />}
        {tab === "By cell type" && inside && <Plots fit={inside} known={known} />}
        {tab === "By cell type" && inside && <RowTable fit={inside} known={known} />}
        {tab === "By cell type" && inside && <Manhattan fit={inside} />}
        {tab === "Programmes" && tissue && <Programmes fit={tissue} />}
        {tab === "Heat map" && <SampleHeatMap fit={tissue ?? finest} />}
        {tab === "Heat map" && inside && <HeatMap fit={inside} known={known} />}
        {tab === "Known genes" && <KnownList fit={finest} known={known} error={error} />}
        {tab === "Diagnostics" && <Diagnostics fits={fits} known={known} />}
        {tab === "Agreement" && <Agreement />}
        {tab === "Pathways" && <Pathways />}
        {tab === "Checks" && <Checks />}
      </Tabs>
      {openedGene.value !== null && (
        <GeneDialog key={openedGene.value} fit={finest} gene={openedGene.value} />
      )}
    </>
  );
}
