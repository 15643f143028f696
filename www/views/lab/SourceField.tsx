import { SelectField } from "../../components/fields";
import { Message } from "../../components/Message";
import { sentence } from "../../state/problem";
import { available, type SourceKind, sourceKind, wantedKind } from "./source";

const SOURCES: { value: SourceKind; label: string; help: string }[] = [
  {
    value: "tissue",
    label: "A built-in tissue",
    help: "Load a study or single cells under Analyse to use your own data.",
  },
  {
    value: "study",
    label: "My study",
    help: "Cell mix, expression levels and noise are estimated from the study under Analyse.",
  },
  {
    value: "cells",
    label: "My single cells",
    help: "Each sample is pooled from one donor’s cells (pseudo-bulk).",
  },
];

export function SourceField() {
  return (
    <SelectField
      label="Modelled on"
      help={SOURCES.find(({ value }) => value === sourceKind.value)?.help}
      value={sourceKind.value}
      choices={SOURCES.map(({ value, label }) => ({ value, label, disabled: !available.value[value] }))}
      onChange={(kind) => {
        wantedKind.value = kind;
      }}
    />
  );
}

/** Stands in for something that is on its way, or says why it will not come. */
export function Waiting({ error }: { error: string | undefined }) {
  return error ? <Message tone="error">{sentence(error)}</Message> : <p class="muted">One moment…</p>;
}
