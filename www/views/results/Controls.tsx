import { useState } from "preact/hooks";
import { Field, SelectField } from "../../components/fields";
import { methodName } from "../../state/recipe";
import { results } from "../../state/results";
import { comparison, method, type Thresholds, thresholds } from "../../state/selection";

/** `unit` is what the box counts in: an FDR is typed in percent, as the sentences give it. */
const SCALES = {
  fdr: { unit: 0.01, max: 50, stops: [0.01, 0.1, 0.5, 1, 2, 5, 10, 15, 20, 25, 50] },
  foldChange: { unit: 1, max: 20, stops: [0, 0.1, 0.25, 0.5, 0.585, 0.75, 1, 1.5, 2, 3] },
  difference: { unit: 1, max: 1, stops: [0, 0.01, 0.02, 0.03, 0.05, 0.1, 0.15, 0.2, 0.3] },
};

export function Controls({ isMethylation }: { isMethylation: boolean }) {
  const { comparisons = [], recipe } = results.value ?? {};
  const { methods = [] } = recipe ?? {};
  const { foldChange, difference } = thresholds.value;
  return (
    <div class="results-controls">
      {comparisons.length > 1 && (
        <SelectField
          label="Comparison shown"
          choices={comparisons.map((label, value) => ({ label, value }))}
          value={comparison.value}
          onChange={(value) => {
            comparison.value = value;
          }}
        />
      )}
      {methods.length > 1 && (
        <SelectField
          label="Method shown"
          choices={methods.map((value) => ({ label: methodName(value), value }))}
          value={method.value}
          onChange={(value) => {
            method.value = value;
          }}
        />
      )}
      <Threshold name="fdr" label="FDR below (%)" />
      {/* A threshold that is in force is always shown, so that it can be undone. */}
      {(!isMethylation || foldChange > 0) && <Threshold name="foldChange" label="Least log2 fold change" />}
      {(isMethylation || difference > 0) && <Threshold name="difference" label="Least difference in beta" />}
    </div>
  );
}

/** A slider over the usual values, and a box for any other. Both act at once. */
function Threshold({ name, label }: { name: keyof Thresholds; label: string }) {
  const { unit, max, stops } = SCALES[name];
  const tidy = (value: number) => Number(value.toPrecision(12));
  const value = tidy(thresholds.value[name] / unit);
  // Half-typed text such as "0.0" stays in the box until the user leaves it.
  const [typed, setTyped] = useState<string | null>(null);
  const isRefused = !!typed && !(Number(typed) >= 0 && Number(typed) <= max);
  const set = (next = value) => {
    thresholds.value = { ...thresholds.value, [name]: tidy(next * unit) };
  };
  return (
    <Field
      label={label}
      help={isRefused ? `Give a number from 0 to ${max}; it is still ${value}.` : undefined}
    >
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
