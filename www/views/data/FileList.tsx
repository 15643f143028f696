import { useState } from "preact/hooks";
import { Notices } from "../../components/Message";
import { ScrollTable } from "../../components/ScrollTable";
import { count, integer } from "../../format";
import { addFiles, files, type LoadedFile, removeFiles } from "../../state/files";
import { attempt } from "../../state/problem";
import { FileChoicesForm, ROLE_NAMES } from "./FileChoicesForm";
import "./data.css";

/** A study can have a file for each of hundreds of samples; a few stand for the rest. */
const SHOWN_OF_A_ROLE = 3;

export function FileList() {
  const [all, setAll] = useState(false);
  const shown = files.value.filter(
    (file) => all || files.value.filter(({ role }) => role === file.role).indexOf(file) < SHOWN_OF_A_ROLE,
  );
  return (
    <div>
      <ul class="file-list">
        {shown.map((file) => (
          <FileEntry key={file.name} loaded={file} />
        ))}
      </ul>
      {shown.length < files.value.length && (
        <button type="button" class="small quiet" onClick={() => setAll(true)}>
          Show all {count(files.value.length, "file")}
        </button>
      )}
    </div>
  );
}

function FileEntry({ loaded }: { loaded: LoadedFile }) {
  const { name, role, also, guessed, format, rows, columns, cells, repairs } = loaded;
  const [open, setOpen] = useState(
    loaded.has_strands &&
      loaded.choices.strand === null &&
      files.value.find((file) => file.has_strands) === loaded,
  );
  const [header = [], ...body] = cells;
  return (
    <li class="stack-s">
      <div class="row">
        <span class="badge">
          {role ? `${ROLE_NAMES[role]}${guessed ? ", by its content" : ""}` : "Not used"}
        </span>
        {also.map((other) => (
          <span key={other} class="badge">
            {ROLE_NAMES[other]}
          </span>
        ))}
        <strong class="file-name">{name}</strong>
        <span class="help file-shape">
          {format}
          {rows !== null && columns !== null && `, ${integer(rows)} × ${integer(columns)}`}
        </span>
        <span>
          <button
            type="button"
            class="small quiet"
            aria-label={`Preview ${name}`}
            aria-expanded={open}
            onClick={() => setOpen(!open)}
          >
            Preview
          </button>
          <button
            type="button"
            class="small quiet"
            aria-label={`Remove ${name}`}
            onClick={() => attempt(() => removeFiles([name]))}
          >
            Remove
          </button>
        </span>
      </div>
      <Notices notices={repairs} />
      {open && (
        <div class="well stack">
          {cells.length > 0 && (
            <ScrollTable
              label={`Top left of ${name}`}
              head={header.map((cell, column) => (cell ? <th key={column}>{cell}</th> : <td key={column} />))}
            >
              {body.map((row, index) => (
                <tr key={index}>
                  {row.map((cell, column) => (
                    <td key={column}>{cell}</td>
                  ))}
                </tr>
              ))}
            </ScrollTable>
          )}
          <FileChoicesForm
            choices={loaded.choices}
            sheets={loaded.sheets}
            hasStrands={loaded.has_strands}
            also={also}
            onChange={(choices) => attempt(() => addFiles([loaded.file], choices))}
          />
        </div>
      )}
    </li>
  );
}
