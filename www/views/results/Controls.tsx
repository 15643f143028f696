import { useState } from "preact/hooks";
import { Field, SelectField } from "../../components/fields";
import { methodName } from "../../state/recipe";
import { results } from "../../state/results";
import { comparison, method, type Thresholds, thresholds } from "../../state/selection";
import { fdrName } from "./words";

const FDR_STOPS = [0.0001, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.5];
const FOLD_STOPS = [0, 0.1, 0.25, 0.5, 0.585, 0.75, 1, 1.5, 2, 3];

export function Controls() {
  const { comparisons = [], recipe } = results.value ?? {};
  return (
    <div class="results-controls">
      <SelectField
        label="Comparison shown"
        choices={comparisons.map((label, value) => ({ label, value }))}
        value={comparison.value}
        onChange={(value) => {
          comparison.value = value;
        }}
      />
      <SelectField
        label="Method shown"
        choices={(recipe?.methods ?? []).map((value) => ({ label: methodName(value), value }))}
        value={method.value}
        onChange={(value) => {
          method.value = value;
        }}
      />
      <Threshold name="fdr" label={`${fdrName(method.value)} below`} stops={FDR_STOPS} max={1} />
      <Threshold name="foldChange" label="Least log2 fold change" stops={FOLD_STOPS} max={20} />
    </div>
  );
}

type Props = { name: keyof Thresholds; label: string; stops: number[]; max: number };

/** A slider over the usual values, and a box for any other. Both act at once. */
function Threshold({ name, label, stops, max }: Props) {
  const value = thresholds.value[name];
  // Half-typed text such as "0.0" stays in the box until the user leaves it.
  const [typed, setTyped] = useState<string | null>(null);
  const set = (next = value) => {
    thresholds.value = { ...thresholds.value, [name]: next };
  };
  return (
    <Field label={label}>
      {(control) => (
        <div class="threshold">
          <input
            {...control}
            type="number"
            min={0}
            max={max}
            step="any"
            required
            value={typed ?? value}
            onInput={({ currentTarget: input }) => {
              setTyped(input.value);
              if (input.validity.valid) set(input.valueAsNumber);
            }}
            onBlur={() => setTyped(null)}
          />
          <input
            type="range"
            aria-label={`Slider: ${label}`}
            aria-valuetext={String(value)}
            max={stops.length - 1}
            value={Math.max(
              0,
              stops.findLastIndex((stop) => stop <= value),
            )}
            onInput={({ currentTarget }) => set(stops[currentTarget.valueAsNumber])}
          />
        </div>
      )}
    </Field>
  );
}
