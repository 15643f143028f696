/** Small pieces that the three tabs share. */
import { useState } from "preact/hooks";
import { SelectField } from "../../components/fields";
import { Message } from "../../components/Message";
import { download } from "../../download";
import { engine } from "../../engine/client";
import { integer } from "../../format";
import { attempt, sentence } from "../../state/problem";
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
  return (
    <div class="row">
      <button type="button" class="small" disabled={start === 0} onClick={() => moveTo(start - PAGE_ROWS)}>
        Previous
      </button>
      <span class="help" role="status">
        {integer(start + 1)} to {integer(Math.min(end, total))} of {integer(total)}
      </span>
      <button type="button" class="small" disabled={end >= total} onClick={() => moveTo(end)}>
        Next
      </button>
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

export const Failure = ({ error }: { error: string | null | undefined }) =>
  error ? <Message tone="error">{sentence(error)}</Message> : null;
