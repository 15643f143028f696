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
  const factors = others.filter(({ levels }) => levels.length === 2).map(({ name }) => name);
  const subjects = others.filter(({ values }) => new Set(values).size > 2 && new Set(values).size < samples);
  const contrasts: Choice<Contrast>[] = [
    { value: "each_level", label: "Each group against the reference" },
    ...levels
      .filter((level) => level !== reference)
      .map((level) => ({ value: { level }, label: `Only ${level} against the reference` })),
    { value: "any_level", label: "Any difference among the groups" },
  ];

  /** These choices are about the column that is shown, so they fix it even where it was a guess. */
  const choose = (change: Partial<DesignRecipe>) => editDesign({ group: design.group, ...change });

  return (
    <div class="columns">
      <SelectField
        label="Compare by"
        value={design.group}
        choices={[
          ...(design.group ? [] : [{ value: "", label: "Choose a column" }]),
          ...named(columns.map(({ name }) => name)),
        ]}
        onChange={(group) => choose({ group })}
      />
      {levels.length > 0 && (
        <SelectField<string | null>
          label="Reference group"
          value={reference}
          choices={[...(reference === null ? [{ value: null, label: "Automatic" }] : []), ...named(levels)]}
          onChange={(reference) => choose({ reference })}
        />
      )}
      {levels.length > 2 && (
        <SelectField
          label="Test"
          value={design.contrast}
          choices={contrasts}
          onChange={(contrast) => choose({ contrast })}
        />
      )}
      {strata.length > 0 && (
        <SelectField<Stratum | null>
          label="Among"
          value={design.within}
          choices={[{ value: null, label: "All samples" }, ...strata]}
          onChange={(within) => choose({ within })}
        />
      )}
      {(factors.length > 0 || design.interaction) && (
        <SelectField<string | null>
          label="Ask whether the effect differs by"
          value={design.interaction}
          choices={[{ value: null, label: "Nothing: one effect" }, ...named(factors)]}
          onChange={(interaction) => choose({ interaction })}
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
          onChange={(subject) => choose({ subject })}
        />
      )}
    </div>
  );
}
