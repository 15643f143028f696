import { useMemo, useState } from "preact/hooks";
import { Failure } from "../../components/Failure";
import { CheckField, SelectField, TextField } from "../../components/fields";
import { Pager, usePaging } from "../../components/Pager";
import { useQuery } from "../../engine/useQuery";
import type { RowKind } from "../../generated/RowKind";
import type { RowOrder } from "../../generated/RowOrder";
import { openGene, thresholds } from "../../state/selection";
import { explore, type Fit, selectionOf, type ViewProps } from "./api";
import { type Column, Key, Verdict, valueColumns } from "./columns";
import { filter, narrow } from "./state";
import { isKeyExtra, KNOWN_SIGN } from "./words";

const PAGE = 20;
const BY_FDR: RowOrder = { column: "fdr", descending: false };

/** Every row of one method. Only a page of them ever leaves the worker. */
export function RowTable({ fit, known }: ViewProps) {
  const [chosenOrder, setOrder] = useState(BY_FDR);
  const [everyExtra, setEveryExtra] = useState(false);
  const [onlyKnown, setOnlyKnown] = useState(false);
  const knownGenes = useMemo(() => new Set(known?.found.map(({ gene }) => gene)), [known]);
  const columnsOf = (fit: Fit) => [...nameColumns(knownGenes), ...valueColumns(fit, everyExtra)];
  const order = columnsOf(fit).some(({ id }) => id === chosenOrder.column) ? chosenOrder : BY_FDR;
  const wanted = useMemo(
    () => ({ ...filter.value, genes: onlyKnown && known ? [...knownGenes] : null }),
    [fit, order, filter.value, onlyKnown, knownGenes],
  );
  const { start, moveTo } = usePaging([wanted], PAGE);
  const { value: page, error } = useQuery(
    async () => ({ fit, ...(await explore.exploreRows(selectionOf(fit), order, wanted, start, PAGE)) }),
    [wanted, start, thresholds.value],
  );
  const { total = 0, start: first = 0, rows = [] } = page ?? {};
  const shown = columnsOf(page?.fit ?? fit);
  const body = useMemo(
    () => (
      <tbody>
        {rows.map((row) => (
          <tr key={`${row.gene} ${row.cell_type}`}>
            {shown.map(({ id, numeric, cell }) => (
              <td key={id} class={numeric ? "number" : undefined}>
                {cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    ),
    [page, everyExtra, knownGenes],
  );
  return (
    <div class="stack-s">
      <div class="row bottom">
        <Filters fit={fit} />
        {known && <CheckField label="Known genes only" value={onlyKnown} onChange={setOnlyKnown} />}
        {fit.extras.some(([name]) => !isKeyExtra(name)) && (
          <CheckField label="More columns" value={everyExtra} onChange={setEveryExtra} />
        )}
      </div>
      <Failure error={error} />
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a scrolling region must be reachable by keyboard */}
      <section class="result-rows" aria-label="Table of genes" tabIndex={0}>
        <table>
          <thead>
            <tr>
              {shown.map((column) => (
                <Heading key={column.id} column={column} order={order} onSort={setOrder} />
              ))}
            </tr>
          </thead>
          {body}
        </table>
      </section>
      {page && (
        <Pager
          paging={{ start: first, end: first + PAGE, moveTo }}
          total={total}
          whenEmpty="No row matches."
        />
      )}
      <Key fit={page?.fit ?? fit} rows={rows} columns={shown} />
    </div>
  );
}

const nameColumns = (known: Set<number>): Column[] => [
  {
    id: "gene",
    name: "Gene",
    numeric: false,
    cell: ({ gene, id, label }) => (
      <>
        <button type="button" class="gene-link" title={id} onClick={() => openGene(gene)}>
          {label}
        </button>
        {known.has(gene) && (
          <span class="known-sign" role="img" aria-label="known gene">
            {KNOWN_SIGN}
          </span>
        )}
      </>
    ),
  },
  {
    id: "cell_type",
    name: "Cell type",
    numeric: false,
    cell: (row) => (
      <>
        {row.cell_type} <Verdict row={row} />
      </>
    ),
  },
];

type HeadingProps = { column: Column; order: RowOrder; onSort: (order: RowOrder) => void };

function Heading({ column: { id, name, numeric }, order, onSort }: HeadingProps) {
  const way = order.column !== id ? undefined : order.descending ? "descending" : "ascending";
  return (
    <th scope="col" class={numeric ? "number" : undefined} aria-sort={way}>
      <button type="button" onClick={() => onSort({ column: id, descending: way === "ascending" })}>
        {name}
        <span aria-hidden="true">{way && (order.descending ? "\u00a0↓" : "\u00a0↑")}</span>
      </button>
    </th>
  );
}

const KINDS: [RowKind, string][] = [
  ["all", "All rows"],
  ["hits", "Hits"],
  ["hidden", "Hits that the bulk test misses"],
  ["bulk_only", "Genes that only the bulk test finds"],
];

function Filters({ fit }: Pick<ViewProps, "fit">) {
  const { search, cell_type, kind, ranges } = filter.value;
  return (
    <>
      <TextField
        label="Find genes"
        placeholder="Names or ids"
        live
        value={search}
        onChange={(search) => narrow({ search })}
      />
      <SelectField
        label="In cell type"
        choices={[{ value: null, label: "Any" }, ...fit.cell_types.map((label, value) => ({ label, value }))]}
        value={cell_type}
        onChange={(cell_type) => narrow({ cell_type, ranges: [] })}
      />
      <SelectField
        label="Rows shown"
        choices={KINDS.slice(0, fit.has_bulk ? undefined : 2).map(([value, label]) => ({ value, label }))}
        value={kind}
        onChange={(kind) => narrow({ kind })}
      />
      {ranges.length > 0 && (
        <button type="button" onClick={() => narrow({ cell_type: null, ranges: [] })}>
          Clear the box
        </button>
      )}
    </>
  );
}
