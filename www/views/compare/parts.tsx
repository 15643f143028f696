/** Small pieces that the three tabs share. */
import { useContext } from "preact/hooks";
import { Provenance } from "../../charts/Figure";
import { SelectField } from "../../components/fields";
import { download } from "../../download";
import { type Engine, engine } from "../../engine/client";
import { attempt } from "../../state/problem";
import { openGene } from "../../state/selection";
import "./compare.css";

type SaveProps = { name: string; make: (api: Engine) => Promise<Blob> };

export function SaveButton({ name, make, children }: SaveProps & { children: string }) {
  // A table has no room for a caption, so its file's name says what it is of.
  const about = useContext(Provenance)
    .replace(/%/g, " percent")
    .replace(/[^\p{L}\p{N}.]+/gu, "-")
    .slice(0, 120);
  const file = about ? name.replace(".", () => `-${about}.`) : name;
  const save = async () => download(file, await make(engine(`Writing ${name}`)));
  return (
    <button type="button" onClick={() => attempt(save)}>
      {children}
    </button>
  );
}

export const GeneCell = ({ gene, name }: { gene: number; name: string }) => (
  <th scope="row">
    <button type="button" class="small quiet" onClick={() => openGene(gene)}>
      {name}
    </button>
  </th>
);

/** Column headings; those in `numbers` are set to the right. */
export const headings = (labels: string[], numbers: string[] = [], more: string[] = []) =>
  [...labels, ...numbers, ...more].map((label) => (
    <th key={label} scope="col" class={numbers.includes(label) ? "number" : undefined}>
      {label}
    </th>
  ));

type CellTypeProps = { names: string[]; value: number | null; onChange: (value: number | null) => void };

export const CellTypeField = ({ names, ...field }: CellTypeProps) => (
  <SelectField<number | null>
    label="In cell type"
    choices={[{ value: null, label: "All cell types" }, ...names.map((label, value) => ({ value, label }))]}
    {...field}
  />
);
