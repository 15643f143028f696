import { EXAMPLE, openSimulation } from "../state/example";
import { attempt } from "../state/problem";
import { wouldLoseWork } from "../state/project";
import { running } from "../state/results";
import { CellTypesStep } from "./cell-types/CellTypesStep";
import { DataStep } from "./data/DataStep";
import { DesignStep } from "./design/DesignStep";
import { RunStep } from "./RunStep";
import { OpenProject } from "./share/OpenProject";
import { ShareStep } from "./share/ShareStep";

async function openExample() {
  if (wouldLoseWork.value && !confirm("Replace your unsaved work with the example?")) return;
  await attempt(() => openSimulation(EXAMPLE));
  document.getElementById("results")?.scrollIntoView();
}

export function Analyse() {
  return (
    <>
      <div class="hero stack">
        <h1>Did the mix of cells change, or the genes inside them?</h1>
        <p class="lead">
          cellsift finds which genes differ between your groups in each cell type, from bulk expression or
          methylation data. It all runs in this tab: your files never leave your computer.
        </p>
        <div class="row">
          <button type="button" class="primary" disabled={running.value} onClick={openExample}>
            Try an example
          </button>
          <OpenProject />
        </div>
      </div>
      <DataStep />
      <CellTypesStep />
      <DesignStep />
      <RunStep />
      <ShareStep />
    </>
  );
}
