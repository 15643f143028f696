import { useMemo, useState } from "preact/hooks";
import { Failure } from "../../components/Failure";
import { CheckField, SelectField, TextField } from "../../components/fields";
import { Pager, usePaging } from "../../components/Pager";
import { useQuery } from "../../engine/useQuery";
import type { GeneClass } from "../../generated/GeneClass";
import type { RowKind } from "../../generated/RowKind";
import type { RowOrder } from "../../generated/RowOrder";
import { saveTable } from "../../state/run";
import { openGene, selectedGenes, thresholds } from "../../state/selection";
import { explore, type Fit, selectionOf, type ViewProps } from "./api";
import { type Column, geneColumns, Key, Verdict, valueColumns } from "./columns";
import { search, shownCellType } from "./state";
import { isKeyExtra, KNOWN_SIGN } from "./words";

const PAGE = 20;
const BY_FDR: RowOrder = { column: "fdr", descending: false };
const BY_VERDICT: RowOrder = { column: "verdict", descending: false };

/** Every row of one method, or of the whole tissue. Only a page of them ever leaves the worker. */
export function RowTable({ fit, known, classes }: ViewProps & { classes?: GeneClass[] }) {
  const usual = fit.method ? BY_FDR : BY_VERDICT;
  const [chosenOrder, setOrder] = useState(usual);
  const [chosenKind, setKind] = useState<RowKind>("all");
  const [everyExtra, setEveryExtra] = useState(false);
  const knownGenes = useMemo(() => new Set(known?.found.map(({ gene }) => gene)), [known]);
  const columnsOf = (fit: Fit) =>
    fit.method
      ? [geneColumn(knownGenes), CELL_TYPE, ...valueColumns(fit, everyExtra)]
      : [geneColumn(knownGenes), ...geneColumns(fit, classes ?? [])];
  const order = columnsOf(fit).some(({ id }) => id === chosenOrder.column) ? chosenOrder : usual;
  const kind = kindsOf(fit).some(([kind]) => kind === chosenKind) ? chosenKind : "all";
  const cell_type = fit.method ? shownCellType.value : null;
  const wanted = useMemo(
    () => ({ search: search.value, cell_type, kind, genes: selectedGenes.value?.genes ?? null }),
    [fit, order, search.value, cell_type, kind, selectedGenes.value],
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
    [page, everyExtra, knownGenes, classes],
  );
  return (
    <div class="stack-s">
      <div class="row bottom">
        <Filters fit={fit} kind={kind} onKind={setKind} />
        {fit.extras.some(([name]) => !isKeyExtra(name)) && (
          <CheckField label="More columns" value={everyExtra} onChange={setEveryExtra} />
        )}
        {!fit.method && (
          <button type="button" onClick={() => saveTable("genes.tsv")}>
            Download every gene’s verdict
          </button>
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
          whenEmpty={selectedGenes.value ? "No row of the selected genes matches." : "No row matches."}
        />
      )}
      <Key fit={page?.fit ?? fit} rows={rows} columns={shown} />
    </div>
  );
}

const geneColumn = (known: Set<number>): Column => ({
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
});

const CELL_TYPE: Column = {
  id: "cell_type",
  name: "Cell type",
  numeric: false,
  cell: (row) => (
    <>
      {row.cell_type} <Verdict row={row} />
    </>
  ),
};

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

function kindsOf({ method, has_bulk, has_causes }: Fit): [RowKind, string][] {
  const [byCause, byTest]: [RowKind, string][][] = [
    [
      ["cells", "Changed inside cells"],
      ["mix", "From the mix"],
      ["unclear", "Of unclear cause"],
    ],
    [
      ["hidden", "Hits that the tissue's test misses"],
      ["bulk_only", "Genes that only the tissue's test finds"],
    ],
  ];
  const more = (method ? has_bulk && byTest : has_causes && byCause) || [];
  return [["all", "All rows"], ["hits", method ? "Hits" : "Hits in the whole tissue"], ...more];
}

function Filters({ fit, kind, onKind }: { fit: Fit; kind: RowKind; onKind: (kind: RowKind) => void }) {
  return (
    <>
      <TextField
        label="Find genes"
        placeholder="Names or ids"
        live
        value={search.value}
        onChange={(text) => (search.value = text)}
      />
      {fit.method && (
        <SelectField
          label="In cell type"
          choices={[
            { value: null, label: "Any" },
            ...fit.cell_types.map((label, value) => ({ label, value })),
          ]}
          value={shownCellType.value}
          onChange={(cellType) => (shownCellType.value = cellType)}
        />
      )}
      <SelectField
        label="Rows shown"
        choices={kindsOf(fit).map(([value, label]) => ({ value, label }))}
        value={kind}
        onChange={onKind}
      />
    </>
  );
}
