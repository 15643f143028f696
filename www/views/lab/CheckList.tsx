import type { Choice } from "../../components/fields";

type Props<T> = { label: string; choices: Choice<T>[]; value: T[]; onChange: (value: T[]) => void };

/** Any number of some choices, reported in the choices' order. */
export function CheckList<T>({ label, choices, value, onChange }: Props<T>) {
  const all = choices.map((choice) => choice.value);
  const set = (changed: T, on: boolean) =>
    onChange(all.filter((other) => (other === changed ? on : value.includes(other))));
  return (
    <fieldset class="check-list">
      <legend>{label}</legend>
      <div class="row">
        {choices.map((choice) => (
          <label key={choice.label} class="check">
            <input
              type="checkbox"
              checked={value.includes(choice.value)}
              onChange={({ currentTarget }) => set(choice.value, currentTarget.checked)}
            />
            {choice.label}
          </label>
        ))}
      </div>
    </fieldset>
  );
}
