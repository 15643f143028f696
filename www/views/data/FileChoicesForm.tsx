import { CheckField, type Choice, named, SelectField } from "../../components/fields";
import type { FileChoices } from "../../generated/FileChoices";
import type { Role } from "../../generated/Role";

export const ROLE_NAMES: Record<Role, string> = {
  expression: "Expression",
  samples: "Sample sheet",
  proportions: "Proportions",
  signature: "Signature",
  cells: "Single cells",
  cell_labels: "Cell labels",
  gene_sets: "Gene sets",
  sites: "Array manifest",
};

const choicesOf = <T extends string>(labels: Record<T, string>): Choice<T | null>[] => [
  { value: null, label: "Work it out" },
  ...(Object.entries(labels) as [T, string][]).map(([value, label]) => ({ value, label })),
];

type Props = {
  choices: Partial<FileChoices>;
  sheets?: string[];
  hasStrands?: boolean;
  /** The other roles that the file serves. */
  also?: Role[];
  onChange: (choices: Partial<FileChoices>) => void;
};

/** Corrections to what was guessed about a file. */
export function FileChoicesForm({ choices, sheets = [], hasStrands, also = [], onChange }: Props) {
  const field = <Name extends keyof FileChoices>(name: Name) => ({
    value: choices[name] ?? null,
    onChange: (value: FileChoices[Name] | null) => onChange({ ...choices, [name]: value }),
  });
  return (
    <div class="columns">
      <SelectField label="This file holds" {...field("role")} choices={choicesOf(ROLE_NAMES)} />
      {sheets.length > 1 && (
        <SelectField
          label="Sheet"
          {...field("sheet")}
          choices={[{ value: null, label: "Work it out" }, ...named(sheets)]}
        />
      )}
      {hasStrands && (
        <SelectField
          label="Strand column"
          {...field("strand")}
          choices={choicesOf({ unstranded: "Unstranded", forward: "Forward", reverse: "Reverse" })}
        />
      )}
      <SelectField
        label="Rows and columns"
        {...field("orientation")}
        choices={choicesOf({ usual: "The usual way round", transposed: "Transposed" })}
      />
      <SelectField
        label="Decimal mark"
        {...field("decimal_mark")}
        choices={choicesOf({ point: "Point (0.25)", comma: "Comma (0,25)" })}
      />
      {(also.length > 0 || choices.also?.length === 0) && (
        <CheckField
          label="Use its other tables too"
          help="Its other sheets or columns fill the roles that no file has."
          value={also.length > 0}
          onChange={(wanted) => onChange({ ...choices, also: wanted ? null : [] })}
        />
      )}
    </div>
  );
}
