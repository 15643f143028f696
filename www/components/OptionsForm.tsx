import type { OptionField } from "../generated/OptionField";
import { CheckField, NumberField, named, SelectField } from "./fields";

type Props<T> = {
  /** From `options::fields` in Rust. */
  fields: OptionField[];
  values: T;
  onChange: (values: T) => void;
  /** What a text option may name. */
  columns?: string[];
};

/** A form for any Rust options struct, with its labels, help and ranges. */
export function OptionsForm<T extends object>({ fields, values, onChange, columns = [] }: Props<T>) {
  const current = new Map<string, unknown>(Object.entries(values));
  return (
    <div class="columns">
      {fields.map((field) => (
        <Option
          key={field.name}
          field={field}
          columns={columns}
          value={current.get(field.name) ?? null}
          onChange={(value) => onChange({ ...values, [field.name]: value })}
        />
      ))}
    </div>
  );
}

type OptionProps = {
  field: OptionField;
  value: unknown;
  onChange: (value: unknown) => void;
  columns: string[];
};

function Option({ field: { label, help, control, optional }, value, onChange, columns }: OptionProps) {
  const common = { label, help, onChange };
  const unset = (text: string) => (optional ? [{ value: null, label: text }] : []);
  switch (control.kind) {
    case "switch":
      return optional ? (
        <SelectField<unknown>
          {...common}
          value={value}
          choices={[...unset("Automatic"), { value: true, label: "Yes" }, { value: false, label: "No" }]}
        />
      ) : (
        <CheckField {...common} value={value === true} />
      );
    case "number":
      return (
        <NumberField
          {...common}
          value={typeof value === "number" ? value : null}
          min={control.min ?? undefined}
          max={control.max ?? undefined}
          whole={control.whole}
          optional={optional}
        />
      );
    case "choice": {
      const chosen = control.choices.find((choice) => choice.value === value);
      const choices = [...unset("Automatic"), ...control.choices];
      return (
        <SelectField<unknown>
          {...common}
          help={`${help} ${chosen?.help ?? ""}`}
          value={value}
          choices={choices}
        />
      );
    }
    case "text":
      return (
        <SelectField<unknown> {...common} value={value} choices={[...unset("None"), ...named(columns)]} />
      );
  }
}
