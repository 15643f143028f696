import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";
import { Input } from "./Input";

type Labelled = { label: string; help?: string | undefined };
type Controlled<T> = Labelled & { value: T; onChange: (value: T) => void; disabled?: boolean };
type ControlProps = { id: string; "aria-describedby": string | undefined };

/** A label above a control, and its help below. */
export function Field({
  label,
  help,
  children,
}: Labelled & { children: (props: ControlProps) => ComponentChildren }) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, "aria-describedby": help ? `${id}-help` : undefined })}
      <Help id={`${id}-help`} text={help} />
    </div>
  );
}

function Help({ id, text }: { id: string; text: string | undefined }) {
  return text ? (
    <span class="help" id={id}>
      {text}
    </span>
  ) : null;
}

export type Choice<T> = { value: T; label: string; disabled?: boolean };

export const named = (names: readonly string[]): Choice<string>[] =>
  names.map((value) => ({ value, label: value }));

type SelectProps<T> = Omit<Controlled<T>, keyof Labelled> & { choices: Choice<T>[] };

/** A menu of values of any type, compared by content. Give it a label with `Field` or `aria-label`. */
export function Select<T>({
  value,
  onChange,
  choices,
  ...rest
}: SelectProps<T> & Partial<ControlProps> & { "aria-label"?: string }) {
  const key = (choice: T) => (typeof choice === "string" ? choice : JSON.stringify(choice));
  return (
    <select
      {...rest}
      value={key(value)}
      onChange={({ currentTarget }) => {
        const choice = choices[currentTarget.selectedIndex];
        if (choice) onChange(choice.value);
      }}
    >
      {choices.map((choice) => (
        <option key={key(choice.value)} value={key(choice.value)} disabled={choice.disabled}>
          {choice.label}
        </option>
      ))}
    </select>
  );
}

export function SelectField<T>({ label, help, ...select }: Labelled & SelectProps<T>) {
  return (
    <Field label={label} help={help}>
      {(control) => <Select {...control} {...select} />}
    </Field>
  );
}

type NumberProps = Controlled<number | null> & {
  min?: number;
  max?: number;
  whole?: boolean;
  optional?: boolean;
};

/** Reports a number once it is typed in full and within its range; null only if `optional`. */
export function NumberField({ label, help, value, onChange, whole, optional, ...rest }: NumberProps) {
  const [refusal, setRefusal] = useState<{ text: string; kept: number | null } | null>(null);
  function commit(input: HTMLInputElement) {
    const { min, max } = rest;
    const range = `${min === undefined ? "" : ` from ${min}`}${max === undefined ? "" : ` up to ${max}`}`;
    const text = `${input.value || "That"} was not used: give a ${whole ? "whole " : ""}number${range}.`;
    setRefusal(input.validity.valid ? null : { text, kept: value });
    if (input.validity.valid) onChange(input.value === "" ? null : input.valueAsNumber);
  }
  return (
    <Field label={label} help={help}>
      {(control) => (
        <>
          <Input
            {...control}
            {...rest}
            type="number"
            step={whole ? 1 : "any"}
            required={!optional}
            placeholder={optional ? "automatic" : undefined}
            value={value ?? ""}
            onCommit={commit}
          />
          {refusal?.kept === value && (
            <span class="refusal" role="alert">
              {refusal.text}
            </span>
          )}
        </>
      )}
    </Field>
  );
}

export function CheckField({ label, help, value, onChange, disabled }: Controlled<boolean>) {
  const id = useId();
  return (
    <div class="field">
      <label class="check">
        <input
          type="checkbox"
          checked={value}
          disabled={disabled}
          aria-describedby={help ? id : undefined}
          onChange={({ currentTarget }) => onChange(currentTarget.checked)}
        />
        {label}
      </label>
      <Help id={id} text={help} />
    </div>
  );
}

/** Reports its text when the user leaves it or, if `live`, at each key. */
export function TextField({
  label,
  help,
  onChange,
  live,
  ...rest
}: Controlled<string> & { placeholder?: string; live?: boolean }) {
  return (
    <Field label={label} help={help}>
      {(control) =>
        live ? (
          <input
            {...control}
            {...rest}
            type="text"
            onInput={({ currentTarget }) => onChange(currentTarget.value)}
          />
        ) : (
          <Input {...control} {...rest} type="text" onCommit={({ value }) => onChange(value)} />
        )
      }
    </Field>
  );
}
