import { useRef } from "preact/hooks";
import { changing, files } from "../state/files";
import { results, running } from "../state/results";
import { CellTypesStep } from "./cell-types/CellTypesStep";
import { DataStep } from "./data/DataStep";
import { DesignStep } from "./design/DesignStep";
import { ProjectInput } from "./share/OpenProject";
import { ShareStep } from "./share/ShareStep";
import { Citation } from "./start/Citation";
import { Examples, Welcome } from "./start/Welcome";
import { Cautions } from "./workbench/Cautions";
import { folded } from "./workbench/folding";
import { ResultsPanel } from "./workbench/ResultsPanel";
import { StudyBar } from "./workbench/StudyBar";

/** The steps stay mounted while folded, so that they open as they were left and still take dropped files. */
export function Analyse() {
  // While one study gives way to another there are no files, and the first screen must not flash by.
  const hadStudy = useRef(false);
  const hasStudy = files.value.length > 0 || running.value || (hadStudy.current && changing.value > 0);
  hadStudy.current = hasStudy;
  return (
    <>
      <ProjectInput />
      {hasStudy ? <StudyBar /> : <Welcome />}
      <Cautions />
      <div id="settings" class="stack" hidden={folded.value}>
        <DataStep />
        {!hasStudy && <Examples />}
        <CellTypesStep />
        {hasStudy && <DesignStep />}
      </div>
      {results.value && <ResultsPanel />}
      {hasStudy ? !(running.value && !results.value) && <ShareStep /> : <Citation />}
    </>
  );
}
