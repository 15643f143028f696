/** Small pieces that the three tabs share. */
import { useState } from "preact/hooks";
import { SelectField } from "../../components/fields";
import { download } from "../../download";
import { engine } from "../../engine/client";
import { integer } from "../../format";
import { attempt } from "../../state/problem";
import { openGene } from "../results/selection";
import type { CompareApi } from "./api";
import "./compare.css";

const PAGE_ROWS = 10;

export type Paging = { start: number; end: number; moveTo: (start: number) => void };

/** A place in a long table, which returns to the top when `about` changes. */
export function usePaging(about: unknown[]): Paging {
  const [place, setPlace] = useState({ about, start: 0 });
  const start = place.about.every((value, index) => value === about[index]) ? place.start : 0;
  return { start, end: start + PAGE_ROWS, moveTo: (start) => setPlace({ about, start }) };
}

export function Pager({ paging: { start, end, moveTo }, total }: { paging: Paging; total: number }) {
  if (total <= PAGE_ROWS) return null;
  // A disabled button would drop the keyboard's place on reaching the last page.
  const step = (label: string, to: number, possible: boolean) => (
    <button type="button" class="small" aria-disabled={!possible} onClick={() => possible && moveTo(to)}>
      {label}
    </button>
  );
  return (
    <div class="row">
      {step("Previous", start - PAGE_ROWS, start > 0)}
      <span class="help" role="status">
        {integer(start + 1)} to {integer(Math.min(end, total))} of {integer(total)}
      </span>
      {step("Next", end, end < total)}
    </div>
  );
}

type SaveProps = { name: string; make: (api: ReturnType<typeof engine<CompareApi>>) => Promise<Blob> };

export function SaveButton({ name, make, children }: SaveProps & { children: string }) {
  const save = async () => download(name, await make(engine<CompareApi>(`Writing ${name}`)));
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
