import { SelectField } from "../../components/fields";
import { Message } from "../../components/Message";
import type { CellTypesReview } from "../../generated/CellTypesReview";
import type { Shares } from "../../generated/Shares";
import { filesOf } from "../../state/files";
import { catalogue, editEstimation, recipe } from "../../state/recipe";
import { review } from "../../state/review";

const capital = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export const tissueTitle = (name: string | null | undefined) =>
  catalogue.value?.tissues.find((tissue) => tissue.name === name)?.title;

/** Where the cell types come from and how finely they are tested, each as a sentence that can be changed. */
export function Origin() {
  const { origin, cell_types, data } = review.value ?? {};
  const estimation = recipe.value?.estimation;
  if (!data || !estimation) return null;
  const isGiven = filesOf("proportions").length > 0;
  const hasOwn = isGiven || filesOf("signature").length + filesOf("cells").length > 0;
  const isMethylation = data.kind === "methylation";
  return (
    <div class="stack-s">
      {origin && !isGiven && <p>{origin.sentence}</p>}
      {origin?.about && <p class="help">{origin.about}</p>}
      {origin?.level && <p>{origin.level}</p>}
      {origin?.caveats.map((text) => (
        <Message key={text} tone="warning">
          {text}
        </Message>
      ))}
      <div class="columns">
        {!hasOwn && <TissueField chosen={estimation.tissue} isMethylation={isMethylation} />}
        {isGiven && !isMethylation && (
          <SelectField<Shares>
            label="Your shares are of"
            value={estimation.given_shares}
            choices={[
              { value: "rna", label: "RNA, as deconvolution gives" },
              { value: "cells", label: "Cells, as counting gives" },
            ]}
            onChange={(given_shares) => editEstimation({ given_shares })}
          />
        )}
        {cell_types && <LevelField cellTypes={cell_types} most={estimation.most_cell_types} />}
      </div>
    </div>
  );
}

function TissueField({ chosen, isMethylation }: { chosen: string | null; isMethylation: boolean }) {
  const recognised = chosen === null && (tissueTitle(review.value?.origin?.tissue) ?? "none");
  const tissues = (catalogue.value?.tissues ?? []).filter(
    ({ name, methylation }) => methylation === isMethylation || name === chosen,
  );
  function choose(tissue: string | null) {
    const options = recipe.peek()?.estimation.options;
    const wasFree = options && (options.estimator === "deconf" || options.cell_types !== null);
    editEstimation({
      tissue,
      ...(wasFree && { options: { ...options, estimator: null, cell_types: null } }),
    });
  }
  return (
    <SelectField<string | null>
      label="Built-in reference"
      value={chosen}
      choices={[
        { value: null, label: `Automatic${recognised ? `: ${recognised}` : ""}` },
        ...tissues.map(({ name, title }) => ({ value: name, label: capital(title) })),
        { value: "none", label: "None: the whole tissue alone" },
      ]}
      onChange={choose}
    />
  );
}

function LevelField({ cellTypes, most }: { cellTypes: CellTypesReview; most: number | null }) {
  const { levels, proportions } = cellTypes;
  if (levels.length < 2) return null;
  const tested = proportions.columns.length;
  const label = (names: string[]) =>
    names.length > 3 ? `${names.length} cell types` : `${names.length}: ${names.join(", ")}`;
  return (
    <SelectField<number | null>
      label="Level of detail"
      value={most === null ? null : tested}
      choices={[
        { value: null, label: `Automatic${most === null ? `: ${tested} cell types` : ""}` },
        ...levels.map((names) => ({ value: names.length, label: label(names) })),
      ]}
      onChange={(most_cell_types) => editEstimation({ most_cell_types })}
    />
  );
}
