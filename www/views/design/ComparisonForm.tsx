import { type Choice, named, SelectField } from "../../components/fields";
import type { Contrast } from "../../generated/Contrast";
import type { DesignRecipe } from "../../generated/DesignRecipe";
import type { SheetColumn } from "../../generated/SheetColumn";
import type { Stratum } from "../../generated/Stratum";
import { editDesign } from "../../state/recipe";

export type DesignProps = { columns: SheetColumn[]; samples: number; design: DesignRecipe };

/** A column with more levels holds ids, not strata. */
const MOST_STRATA = 12;

export function ComparisonForm({
  columns,
  samples,
  design,
  shownReference,
}: DesignProps & { shownReference: string | null }) {
  const levels = columns.find(({ name }) => name === design.group)?.levels ?? [];
  const reference = design.reference ?? shownReference;
  const others = columns.filter(({ name }) => name !== design.group);
  const strata = others
    .filter(
      ({ name, levels }) => name !== design.subject && levels.length > 1 && levels.length <= MOST_STRATA,
    )
    .flatMap(({ name, levels }) =>
      levels.map((level) => ({ value: { column: name, level }, label: `Only ${name} ${level}` })),
    );
  const subjects = others.filter(({ values }) => new Set(values).size > 2 && new Set(values).size < samples);
  const contrasts: Choice<Contrast>[] = [
    { value: "each_level", label: "Each group against the reference" },
    ...levels
      .filter((level) => level !== reference)
      .map((level) => ({ value: { level }, label: `Only ${level} against the reference` })),
    { value: "any_level", label: "Any difference among the groups" },
  ];

  /** A column has one use, so its new one ends any other. */
  const use = (column: string | null | undefined, change: Partial<DesignRecipe>) =>
    editDesign({
      group: design.group,
      covariates: design.covariates.filter((covariate) => covariate.column !== column),
      within: design.within?.column === column ? null : design.within,
      subject: design.subject === column ? null : design.subject,
      ...change,
    });

  return (
    <div class="columns">
      <SelectField
        label="Compare by"
        value={design.group}
        choices={[
          ...(design.group ? [] : [{ value: "", label: "Choose a column" }]),
          ...named(columns.map(({ name }) => name)),
        ]}
        onChange={(group) => use(group, { group, reference: null, contrast: "each_level" })}
      />
      {levels.length > 0 && (
        <SelectField<string | null>
          label="Reference group"
          value={reference}
          choices={[...(reference === null ? [{ value: null, label: "Automatic" }] : []), ...named(levels)]}
          onChange={(chosen) =>
            editDesign({
              group: design.group,
              reference: chosen,
              contrast: design.contrast === "any_level" ? "any_level" : "each_level",
            })
          }
        />
      )}
      {levels.length > 2 && (
        <SelectField
          label="Test"
          value={design.contrast}
          choices={contrasts}
          onChange={(contrast) => editDesign({ contrast })}
        />
      )}
      {strata.length > 0 && (
        <SelectField<Stratum | null>
          label="Among"
          value={design.within}
          choices={[{ value: null, label: "All samples" }, ...strata]}
          onChange={(within) => use(within?.column, { within })}
        />
      )}
      {(subjects.length > 0 || design.subject) && (
        <SelectField<string | null>
          label="Same person or pair"
          help="The column that links repeated or paired samples."
          value={design.subject}
          choices={[
            { value: null, label: "None: all independent" },
            ...named(others.map(({ name }) => name)),
          ]}
          onChange={(subject) => use(subject, { subject })}
        />
      )}
    </div>
  );
}
