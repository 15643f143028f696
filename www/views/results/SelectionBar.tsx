import { type Choice, Select } from "../../components/fields";
import { count } from "../../format";
import type { KnownGenes } from "../../generated/KnownGenes";
import { type SelectedGenes, selectedGenes } from "../../state/selection";
import type { Answered } from "./charts/causes";
import { genesByKind } from "./charts/scatter";

type Props = { answered: Answered | undefined; known: KnownGenes | undefined };

/** Says which genes are selected, and offers those of the answer's figure, for the keyboard too. */
export function SelectionBar({ answered, known }: Props) {
  const selected = selectedGenes.value;
  const offered: SelectedGenes[] = answered
    ? genesByKind(answered.marks).map(({ word, genes }) => ({ label: word, genes }))
    : [];
  if (known?.found.length) offered.push({ label: "known genes", genes: known.found.map(({ gene }) => gene) });
  const describe = ({ label, genes }: SelectedGenes) => `${label} (${count(genes.length, "gene")})`;
  // After a threshold moves, what was selected stays, beside what its name now stands for.
  const sets = selected
    ? [selected, ...offered.filter((set) => describe(set) !== describe(selected))]
    : offered;
  const choices: Choice<string>[] = sets.map(describe).map((label) => ({ value: label, label }));
  return (
    <div class="row selection-bar">
      <label for="selected-genes">Selected genes</label>
      <Select
        id="selected-genes"
        value={selected ? describe(selected) : ""}
        choices={[{ value: "", label: "None" }, ...choices]}
        onChange={(chosen) => {
          selectedGenes.value = sets.find((set) => describe(set) === chosen) ?? null;
        }}
      />
      {selected ? (
        <button type="button" class="small" onClick={() => (selectedGenes.value = null)}>
          Clear the selection
        </button>
      ) : (
        <span class="help">
          Drag a box on any plot to select its genes everywhere. Click a gene to open it.
        </span>
      )}
    </div>
  );
}
