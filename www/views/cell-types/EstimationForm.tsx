import { Disclosure } from "../../components/Disclosure";
import { FileDrop } from "../../components/FileDrop";
import { NumberField, named, SelectField } from "../../components/fields";
import { OptionsForm } from "../../components/OptionsForm";
import { engine } from "../../engine/client";
import { useQuery } from "../../engine/useQuery";
import type { EstimationRecipe } from "../../generated/EstimationRecipe";
import type { Estimator } from "../../generated/Estimator";
import type { EstimatorOptions } from "../../generated/EstimatorOptions";
import type { Role } from "../../generated/Role";
import { addFiles, files, filesOf, removeFiles } from "../../state/files";
import { attempt } from "../../state/problem";
import { catalogue, editEstimation, recipe } from "../../state/recipe";
import { review } from "../../state/review";
import { loadedAs } from "../data/DataStep";

/** These have a control of their own. */
const SHOWN_FIELDS = ["estimator", "cell_types"];

/** There is one reference at a time, so a new kind replaces the other once it has been read. */
const addReference = (role: Role, replaces: Role[]) => (chosen: File[]) =>
  attempt(async () => {
    // Cells come with their labels, or as the parts of a set, and their content tells which is which.
    await addFiles(chosen, role === "cells" && chosen.length > 1 ? {} : { role });
    const others = replaces.flatMap((other) => filesOf(other));
    if (filesOf(role).length > 0 && others.length > 0) await removeFiles(others.map(({ name }) => name));
  });

export const estimatorAbout = (estimator: Estimator) =>
  catalogue.value?.estimators.find(({ name }) => name === estimator);

export function EstimationForm() {
  const estimation = recipe.value?.estimation;
  const hasCells = filesOf("cells").length > 0;
  const hasReference = hasCells || filesOf("signature").length > 0 || Boolean(review.value?.origin?.tissue);
  const estimating = hasReference || Boolean(estimation?.options.estimator);
  return (
    <>
      <p class="muted">A reference of your own, of the same tissue, takes the place of a built-in one.</p>
      <div class="columns-wide file-slots">
        <FileDrop
          label="Signature"
          help="Genes by cell types, such as LM22 or a methylation reference."
          loaded={loadedAs("signature")}
          onFiles={addReference("signature", ["cells", "cell_labels"])}
        />
        <FileDrop
          label="Single cells"
          help="Or sorted samples. An h5ad file, a table, or Matrix Market with its barcodes and features."
          loaded={loadedAs("cells")}
          onFiles={addReference("cells", ["signature"])}
        />
        {hasCells && (
          <FileDrop
            label="Cell labels"
            help="Each cell’s type and subject. An h5ad file has its own."
            loaded={loadedAs("cell_labels")}
            onFiles={addReference("cell_labels", [])}
          />
        )}
      </div>
      {estimation && review.value?.data && (
        <>
          {!estimating && (
            <div class="row">
              <button type="button" onClick={() => editOptions(estimation, { estimator: "deconf" })}>
                Estimate without a reference
              </button>
            </div>
          )}
          {estimating && (
            <EstimatorChoices estimation={estimation} hasCells={hasCells} hasReference={hasReference} />
          )}
        </>
      )}
    </>
  );
}

function editOptions({ options }: EstimationRecipe, change: Partial<EstimatorOptions>) {
  editEstimation({ options: { ...options, ...change } });
}

function EstimatorChoices({
  estimation,
  hasCells,
  hasReference,
}: {
  estimation: EstimationRecipe;
  hasCells: boolean;
  hasReference: boolean;
}) {
  const { estimators = [], cell_types, data } = review.value ?? {};
  const { options, purity_column } = estimation;
  const used = options.estimator ?? cell_types?.estimated?.estimator;
  const title = (estimator: Estimator) => estimatorAbout(estimator)?.title ?? estimator;
  const automatic = hasReference
    ? `Automatic${used && !options.estimator ? `: ${title(used)}` : ""}`
    : "None";
  const numeric =
    data?.columns.filter(({ column_type }) => column_type === "numbers").map(({ name }) => name) ?? [];
  return (
    <>
      <div class="columns">
        <SelectField<Estimator | null>
          label="Estimator"
          help={used && estimatorAbout(used)?.summary}
          value={options.estimator}
          choices={[
            { value: null, label: automatic },
            ...estimators.map((value) => ({ value, label: title(value) })),
          ]}
          onChange={(estimator) => editOptions(estimation, { estimator })}
        />
        {used === "deconf" && (
          <NumberField
            label="Number of cell types"
            optional
            whole
            min={2}
            max={20}
            value={options.cell_types}
            onChange={(cell_types) => editOptions(estimation, { cell_types })}
          />
        )}
        {used === "icedt" && (
          <SelectField<string | null>
            label="Tumour purity"
            value={purity_column}
            choices={[{ value: null, label: "Unknown" }, ...named(numeric)]}
            onChange={(column) => editEstimation({ purity_column: column })}
          />
        )}
        {hasCells && <CellColumns estimation={estimation} />}
      </div>
      <Disclosure summary="Estimator options">
        <div class="well">
          <OptionsForm
            fields={
              catalogue.value?.estimator_fields.filter(({ name }) => !SHOWN_FIELDS.includes(name)) ?? []
            }
            values={options}
            onChange={(values) => editOptions(estimation, values)}
          />
        </div>
      </Disclosure>
    </>
  );
}

function CellColumns({ estimation: { cells } }: { estimation: EstimationRecipe }) {
  const { value: labels } = useQuery(() => engine().cellColumns(), [files.value]);
  if (!labels) return null;
  const columns = labels.columns.map(({ name, levels, examples }) => ({
    value: name,
    label: `${name} (${levels}: ${examples.join(", ")})`,
  }));
  const cellType = cells.cell_type ?? labels.guess.cell_type;
  function choose(change: Partial<typeof cells>) {
    editEstimation({ cells: { ...cells, ...change } });
  }
  return (
    <>
      <SelectField<string | null>
        label="Column of cell types"
        value={cellType}
        choices={cellType ? columns : [{ value: null, label: "Choose a column" }, ...columns]}
        onChange={(cell_type) => choose({ cell_type })}
      />
      <SelectField<string | null>
        label="Column of subjects"
        value={cells.pool_subjects ? null : (cells.subject ?? labels.guess.subject)}
        choices={[{ value: null, label: "None: one subject" }, ...columns]}
        onChange={(subject) => choose({ subject, pool_subjects: subject === null })}
      />
    </>
  );
}
