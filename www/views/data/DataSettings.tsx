import { CheckField, SelectField } from "../../components/fields";
import { Message } from "../../components/Message";
import type { DataKind } from "../../generated/DataKind";
import type { DatasetSummary } from "../../generated/DatasetSummary";
import type { Normalisation } from "../../generated/Normalisation";
import type { Scale } from "../../generated/Scale";
import { catalogue, editData, recipe } from "../../state/recipe";

const describe = (scale: Scale | null) => catalogue.value?.scales.find(([other]) => other === scale)?.[1];

export function ScaleQuestion({ data: { suspected_scale, is_centred } }: { data: DatasetSummary }) {
  if (is_centred) {
    return (
      <Message tone="error">
        <p>
          These values look like z-scores or other centred values. Cell types mix by their levels, which
          centring removes, so bring the values as they were before.
        </p>
        <ScaleField label="If they are log ratios, their scale is" />
      </Message>
    );
  }
  return (
    <Message tone="warning" heading="Question">
      <p>
        These values look like {describe(suspected_scale)}. Cell types mix on the plain, linear scale, so that
        must be undone first. Is it right?
      </p>
      <div class="row">
        <button type="button" class="primary" onClick={() => editData({ scale: suspected_scale })}>
          Yes, undo it
        </button>
        <ScaleField label="No, they are" />
      </div>
    </Message>
  );
}

function ScaleField({ label }: { label: string }) {
  const scales = (catalogue.value?.scales ?? []).map(([value, name]) => ({ value, label: name }));
  return (
    <SelectField<Scale | null>
      label={label}
      value={recipe.value?.data.scale ?? null}
      choices={[{ value: null, label: "Not stated" }, ...scales]}
      onChange={(scale) => editData({ scale })}
    />
  );
}

export function DataSettings({ data }: { data: DatasetSummary | null }) {
  const settings = recipe.value?.data;
  if (!settings) return null;
  const disabled = data?.kind !== "counts";
  return (
    <div class="columns">
      <SelectField<DataKind | null>
        label="Kind of data"
        help={data?.kind_reason}
        value={settings.kind}
        onChange={(kind) => editData({ kind })}
        choices={[
          { value: null, label: "Work it out" },
          { value: "counts", label: "Read counts" },
          { value: "continuous", label: "TPM, FPKM or array" },
          { value: "methylation", label: "Methylation" },
        ]}
      />
      <ScaleField label="Scale of the file" />
      <SelectField<Normalisation>
        label="Depth"
        help="For all but methylation. Other methods than the first mistake a change in the cell mix for a change in depth, which causes false discoveries."
        disabled={disabled}
        value={settings.normalisation}
        onChange={(normalisation) => editData({ normalisation })}
        choices={[
          { value: "composition_aware", label: "Allow for the cell mix" },
          { value: "median_of_ratios", label: "Median of ratios" },
          { value: "counts_per_million", label: "Counts per million" },
          { value: "none", label: "Do not adjust" },
        ]}
      />
      <CheckField
        label="Skip genes with few reads"
        help="For counts. They cannot reach significance, and they weaken the other genes’ tests."
        disabled={disabled}
        value={settings.filter_low_counts}
        onChange={(filter_low_counts) => editData({ filter_low_counts })}
      />
    </div>
  );
}
