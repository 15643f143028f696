import { useState } from "preact/hooks";
import { Disclosure } from "../../components/Disclosure";
import { Select, TextField } from "../../components/fields";
import { Input } from "../../components/Input";
import { ScrollTable } from "../../components/ScrollTable";
import { count, list } from "../../format";
import type { ColumnType } from "../../generated/ColumnType";
import type { DataRecipe } from "../../generated/DataRecipe";
import type { DatasetSummary } from "../../generated/DatasetSummary";
import type { SheetColumn } from "../../generated/SheetColumn";
import { editData, recipe } from "../../state/recipe";

/** More rows than this at once would make the page stutter. */
const PAGE = 100;
/** A column with more levels holds ids, not groups. */
const RENAMEABLE_LEVELS = 12;

export function SampleTable({ data, assigning }: { data: DatasetSummary; assigning: boolean }) {
  const [shown, setShown] = useState(PAGE);
  const settings = recipe.value?.data;
  if (!settings) return null;
  const { dropped_samples, assigned_groups } = settings;
  const columns = assigning ? [] : data.columns;
  return (
    <div class="stack sample-table">
      {assigning && <AssignByName samples={data.samples} settings={settings} />}
      <ScrollTable
        label={assigning ? "Each sample’s group" : "The sample sheet"}
        head={
          <>
            <th>Sample</th>
            {assigning && <th>Group</th>}
            {columns.map((column) => (
              <ColumnHeading key={column.name} column={column} settings={settings} />
            ))}
            <td />
          </>
        }
      >
        {data.samples.slice(0, shown).map((sample, row) => (
          <tr key={sample}>
            <th scope="row">{sample}</th>
            {assigning && (
              <td>
                <Input
                  aria-label={`Group of ${sample}`}
                  value={Object.hasOwn(assigned_groups, sample) ? (assigned_groups[sample] ?? "") : ""}
                  onCommit={({ value }) => assign([sample], value)}
                />
              </td>
            )}
            {columns.map(({ name, values }) => (
              <td key={name}>{values[row] ?? <span class="muted">missing</span>}</td>
            ))}
            <td>
              <button
                type="button"
                class="small quiet"
                aria-label={`Leave out ${sample}`}
                onClick={() => editData({ dropped_samples: [...dropped_samples, sample] })}
              >
                Leave out
              </button>
            </td>
          </tr>
        ))}
      </ScrollTable>
      <div class="row">
        {shown < data.samples.length && (
          <button type="button" class="small" onClick={() => setShown(shown + PAGE)}>
            Show more of the {count(data.samples.length, "sample")}
          </button>
        )}
      </div>
      {!assigning && (
        <Disclosure summary="Rename or join levels">
          {columns
            .filter(({ levels }) => levels.length > 0 && levels.length <= RENAMEABLE_LEVELS)
            .map((column) => (
              <LevelNames key={column.name} column={column} settings={settings} />
            ))}
        </Disclosure>
      )}
    </div>
  );
}

export function LeftOut() {
  const samples = recipe.value?.data.dropped_samples ?? [];
  if (samples.length === 0) return null;
  return (
    <div class="row">
      <button type="button" class="small" onClick={() => editData({ dropped_samples: [] })}>
        Bring back {samples.length > 3 ? count(samples.length, "sample") : list(samples)}
      </button>
    </div>
  );
}

type ColumnProps = { column: SheetColumn; settings: DataRecipe };

function ColumnHeading({ column: { name, column_type, may_be_numbers, levels }, settings }: ColumnProps) {
  return (
    <th>
      <div>{name}</div>
      <Select<ColumnType>
        aria-label={`Type of ${name}`}
        value={column_type}
        onChange={(type) => editData({ column_types: { ...settings.column_types, [name]: type } })}
        choices={[
          { value: "groups", label: column_type === "groups" ? count(levels.length, "group") : "Groups" },
          { value: "numbers", label: "Numbers", disabled: !may_be_numbers },
        ]}
      />
    </th>
  );
}

function LevelNames({ column: { name, levels }, settings: { renamed_levels } }: ColumnProps) {
  const renamed = new Map(Object.entries(renamed_levels[name] ?? {}));
  const originals = [
    ...new Set([...renamed.keys(), ...levels.filter((level) => ![...renamed.values()].includes(level))]),
  ].sort();
  function rename(level: string, text: string) {
    const names = originals.map((original) => [
      original,
      original === level ? text.trim() || level : (renamed.get(original) ?? original),
    ]);
    editData({ renamed_levels: { ...renamed_levels, [name]: Object.fromEntries(names) } });
  }
  return (
    <fieldset>
      <legend>{name}</legend>
      <div class="columns">
        {originals.map((level) => (
          <TextField
            key={level}
            label={`Name for ${level}`}
            value={renamed.get(level) ?? level}
            onChange={(text) => rename(level, text)}
          />
        ))}
      </div>
    </fieldset>
  );
}

function assign(samples: string[], group: string) {
  const groups = new Map(Object.entries(recipe.value?.data.assigned_groups ?? {}));
  for (const sample of samples) group.trim() ? groups.set(sample, group.trim()) : groups.delete(sample);
  editData({ assigned_groups: Object.fromEntries(groups) });
}

function AssignByName({ samples, settings }: { samples: string[]; settings: DataRecipe }) {
  const [part, setPart] = useState("");
  const [group, setGroup] = useState("");
  const matching = samples.filter((sample) =>
    part
      ? sample.toLowerCase().includes(part.toLowerCase())
      : !Object.hasOwn(settings.assigned_groups, sample),
  );
  return (
    <div class="row bottom">
      <TextField
        label="Names that contain"
        placeholder="anything unassigned"
        live
        value={part}
        onChange={setPart}
      />
      <TextField label="Belong to the group" placeholder="control" live value={group} onChange={setGroup} />
      <button
        type="button"
        disabled={!group.trim() || matching.length === 0}
        onClick={() => assign(matching, group)}
      >
        Assign {count(matching.length, "sample")}
      </button>
    </div>
  );
}
