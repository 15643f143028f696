import { CheckField, type Choice, Select } from "../../components/fields";
import type { CovariateChoice } from "../../generated/CovariateChoice";
import type { CovariateRole } from "../../generated/CovariateRole";
import { editDesign } from "../../state/recipe";
import type { DesignProps } from "./ComparisonForm";

const ROLES: Choice<CovariateRole | null>[] = [
  { value: null, label: "as each method usually does" },
  { value: "shared", label: "once, for the whole tissue" },
  { value: "per_cell_type", label: "in each cell type" },
];

export function CovariatesForm({ columns, samples, design }: DesignProps) {
  const taken = [design.group, design.within?.column, design.subject, design.interaction];
  const offered = columns.filter(({ name, levels }) => !taken.includes(name) && levels.length < samples);
  if (offered.length === 0) return null;

  const chosen = (name: string) => design.covariates.find(({ column }) => column === name);
  const set = (name: string, choice: CovariateChoice | undefined) =>
    editDesign({
      covariates: columns.flatMap((column) => (column.name === name ? choice : chosen(column.name)) ?? []),
    });

  return (
    <fieldset>
      <legend>Adjust for</legend>
      <div class="row covariates">
        {offered.map(({ name }) => {
          const choice = chosen(name);
          return (
            <div class="row" key={name}>
              <CheckField
                label={name}
                value={choice !== undefined}
                onChange={(on) => set(name, on ? { column: name, role: null } : undefined)}
              />
              {choice && (
                <Select
                  aria-label={`How to adjust for ${name}`}
                  value={choice.role}
                  choices={ROLES}
                  onChange={(role) => set(name, { column: name, role })}
                />
              )}
            </div>
          );
        })}
      </div>
    </fieldset>
  );
}
