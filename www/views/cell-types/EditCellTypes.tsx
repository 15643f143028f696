import { useState } from "preact/hooks";
import { CheckField, TextField } from "../../components/fields";
import { filesOf } from "../../state/files";
import { editData, recipe } from "../../state/recipe";

export function EditCellTypes({ names }: { names: string[] }) {
  const [ticked, setTicked] = useState<string[]>([]);
  const [typed, setTyped] = useState("");
  const settings = recipe.value?.data;
  if (!settings) return null;
  const { merged_cell_types, dropped_cell_types, add_other } = settings;
  const chosen = names.filter((name) => ticked.includes(name));
  const name = typed.trim() || (chosen.length > 1 ? chosen.join("+") : "");

  function apply(change: Parameters<typeof editData>[0]) {
    editData(change);
    setTicked([]);
    setTyped("");
  }

  return (
    <div class="well stack">
      <fieldset>
        <legend>Cell types to change</legend>
        <div class="row">
          {names.map((type) => (
            <CheckField
              key={type}
              label={type}
              value={chosen.includes(type)}
              onChange={(on) => setTicked(on ? [...chosen, type] : chosen.filter((other) => other !== type))}
            />
          ))}
        </div>
      </fieldset>
      <div class="row bottom">
        <TextField label="New name" placeholder={name} live value={typed} onChange={setTyped} />
        <button
          type="button"
          disabled={chosen.length === 0 || !name}
          onClick={() => apply({ merged_cell_types: [...merged_cell_types, { name, cell_types: chosen }] })}
        >
          {chosen.length === 1 ? "Rename" : "Merge"}
        </button>
        <button
          type="button"
          disabled={chosen.length === 0 || chosen.length > names.length - 2}
          onClick={() => apply({ dropped_cell_types: [...dropped_cell_types, ...chosen] })}
        >
          Drop
        </button>
        <button
          type="button"
          disabled={merged_cell_types.length + dropped_cell_types.length === 0}
          onClick={() => apply({ merged_cell_types: [], dropped_cell_types: [] })}
        >
          Undo all changes
        </button>
      </div>
      {filesOf("proportions").length > 0 && (
        <CheckField
          label="Keep the remainder as “Other”"
          help="For proportions that sum to less than 1. Otherwise they are rescaled."
          value={add_other}
          onChange={(on) => editData({ add_other: on })}
        />
      )}
    </div>
  );
}
