import { useMemo } from "preact/hooks";
import { Figure } from "../../charts/Figure";
import { proportionsByGroup, proportionsBySample } from "../../charts/proportions";
import { Disclosure } from "../../components/Disclosure";
import { Message, Notices } from "../../components/Message";
import { Step } from "../../components/Step";
import { download } from "../../download";
import { engine } from "../../engine/client";
import type { CellTypesReview } from "../../generated/CellTypesReview";
import { filesOf } from "../../state/files";
import { attempt, sentence } from "../../state/problem";
import { groupOf, review } from "../../state/review";
import { Composition } from "./Composition";
import { EditCellTypes } from "./EditCellTypes";
import { EstimationForm } from "./EstimationForm";
import { Evidence } from "./Evidence";
import { Origin } from "./Origin";

export function CellTypesStep() {
  const { data, cell_types, cell_types_problem, study } = review.value ?? {};
  return (
    <Step id="cell-types" number={2} title="Cell types" done={Boolean(cell_types)}>
      <Origin />
      {filesOf("proportions").length === 0 && <EstimationForm />}
      {cell_types_problem && !data?.needs_scale && (
        <Message tone="error">{sentence(cell_types_problem)}</Message>
      )}
      {filesOf("proportions").length > 0 && !data && (
        <p class="muted">The proportions appear here once the expression data are in.</p>
      )}
      {study?.composition.map((test) => (
        <Composition key={test.comparison} test={test} />
      ))}
      {cell_types && <Mix cellTypes={cell_types} />}
      {(cell_types || cell_types_problem) && (
        <div class="stack-s">
          {cell_types?.estimated && <Evidence estimated={cell_types.estimated} />}
          <Disclosure summary="Merge, rename or drop cell types">
            <EditCellTypes names={cell_types?.proportions.columns ?? []} />
          </Disclosure>
        </div>
      )}
    </Step>
  );
}

function Mix({ cellTypes: { proportions, notices, estimated } }: { cellTypes: CellTypesReview }) {
  // Most changes to the form leave these as they were, and they are slow to draw for many samples.
  const content = JSON.stringify([proportions, [...groupOf.value]]);
  const charts = useMemo(
    () => [proportionsByGroup, proportionsBySample].map((chart) => chart(proportions, groupOf.value)),
    [content],
  );
  const { level, caveats = [] } = review.value?.origin ?? {};
  const said = [level, ...caveats];
  const save = () =>
    attempt(async () => download("proportions.tsv", await engine().tableFile(proportions, "sample")));
  return (
    <>
      <div class="columns-wide">
        {charts.map((chart) => (
          <Figure key={chart.title} chart={chart} />
        ))}
      </div>
      <Notices notices={notices.filter(({ text }) => !said.includes(text))} />
      <div class="row">
        <button type="button" class="small" onClick={save}>
          Download proportions
        </button>
        <span class="help">
          As drawn here{estimated?.rna_shares && ": shares of each sample’s RNA, not of its cells"}.
        </span>
      </div>
    </>
  );
}
