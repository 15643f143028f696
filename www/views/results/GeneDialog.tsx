import { useEffect, useId, useMemo, useRef, useState } from "preact/hooks";
import { Figure } from "../../charts/Figure";
import { Failure } from "../../components/Failure";
import { CheckField } from "../../components/fields";
import { Message } from "../../components/Message";
import { ScrollTable } from "../../components/ScrollTable";
import { useQuery } from "../../engine/useQuery";
import { list, number } from "../../format";
import type { GeneCause } from "../../generated/GeneCause";
import type { GeneDetail } from "../../generated/GeneDetail";
import type { ResultRow } from "../../generated/ResultRow";
import { methodName } from "../../state/recipe";
import { openedGene } from "../../state/selection";
import { explore, type Fit, fitName, selectionOf } from "./api";
import {
  causeChart,
  estimatesChart,
  hasUnshrunk,
  mixtureCharts,
  PROFILE_CAUTION,
  profileChart,
  referenceChart,
  valuesChart,
} from "./charts/gene";
import { Key, Verdict, valueColumns } from "./columns";
import { note, reason, VERDICTS } from "./words";

const rowsOf = ({ methods }: GeneDetail, method: Fit["method"]) =>
  methods.find(([id]) => id === method)?.[1] ?? [];

/** One gene, over whichever view it was opened from. */
export function GeneDialog({ fit, gene }: { fit: Fit; gene: number }) {
  const [dialog, heading] = [useRef<HTMLDialogElement>(null), useId()];
  const { value: detail, error } = useQuery(() => explore.exploreGene(selectionOf(fit), gene), [fit]);
  useEffect(() => dialog.current?.showModal(), []);
  const { id, label } = detail?.bulk ?? detail?.methods[0]?.[1][0] ?? {};
  return (
    <dialog
      ref={dialog}
      class="gene-dialog card"
      aria-labelledby={heading}
      closedby="any"
      onClose={() => {
        openedGene.value = null;
      }}
    >
      <div class="stack-l">
        <div class="row spread">
          <h2 id={heading}>
            {label ?? "Gene"} {id !== label && <span class="muted">{id}</span>}
          </h2>
          <button type="button" onClick={() => dialog.current?.close()}>
            Close
          </button>
        </div>
        <Failure error={error} />
        {detail && <Gene fit={fit} label={label ?? ""} detail={detail} />}
      </div>
    </dialog>
  );
}

function causeSentence({ verdict, place, programme, within_fdr }: GeneCause): string {
  const where =
    place === "not placed" ? "but the change is not placed" : `and the change is placed in ${place}`;
  const restsOn = programme ? ` This rests on programme ${programme}.` : "";
  return {
    cells: `It changed inside cells (FDR ${number(within_fdr)}), ${where}.${restsOn}`,
    mix: "The mix of cells accounts for that.",
    unclear: "The data cannot say whether that is the mix or the cells.",
    none: "",
  }[verdict];
}

function verdictSentences(fit: Fit, rows: ResultRow[], bulk: ResultRow | null): string {
  const calls = rows.filter(({ verdict }) => verdict !== "none");
  const found = list(calls.map(({ verdict, cell_type }) => `${VERDICTS[verdict].word} in ${cell_type}`));
  const whole = bulk?.verdict === "none" ? "shows no change" : `is ${bulk && VERDICTS[bulk.verdict].word}`;
  return [
    bulk && !Number.isNaN(bulk.fdr) && `In the whole tissue it ${whole} (FDR ${number(bulk.fdr)}).`,
    fit.has_causes && bulk?.cause && causeSentence(bulk.cause),
    fit.method && `Cell type by cell type, ${fitName(fit)} finds ${found ? `it ${found}` : "no change"}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function Gene({ fit, label, detail }: { fit: Fit; label: string; detail: GeneDetail }) {
  const rows = rowsOf(detail, fit.method);
  const [unshrunk, setUnshrunk] = useState(false);
  const { overview, mixtures, profiles } = useMemo(() => {
    const groups = detail.groups.map(({ name }) => name);
    const typesOf = (method: Fit["method"]) => rowsOf(detail, method).map(({ cell_type }) => cell_type);
    return {
      overview: [
        valuesChart(fit, label, detail.groups),
        ...causeChart(fit, label, detail.bulk),
        ...referenceChart(fit, label, detail.reference),
      ],
      mixtures: fit.method ? mixtureCharts(fit, label, detail.groups) : [],
      profiles: detail.profiles.map((own) => profileChart(fit, label, own, groups, typesOf(own.method))),
    };
  }, [detail]);
  const estimates = useMemo(
    () => rows.some(({ effect }) => Number.isFinite(effect)) && estimatesChart(fit, label, rows, unshrunk),
    [detail, unshrunk],
  );
  if (detail.groups.length === 0) return <p>{reason((detail.bulk ?? rows[0])?.status ?? "ok")}</p>;
  const summary = (
    <>
      <p>{verdictSentences(fit, rows, detail.bulk)}</p>
      <div class="columns-wide">
        {overview.map((chart) => (
          <Figure key={chart.title} chart={chart} />
        ))}
        {estimates && (
          <div class="stack-s">
            <Figure chart={estimates} />
            {hasUnshrunk(fit) && (
              <CheckField label="Unshrunk fold changes" value={unshrunk} onChange={setUnshrunk} />
            )}
          </div>
        )}
        {detail.methods.length > 1 && <Verdicts detail={detail} />}
      </div>
    </>
  );
  if (!fit.method) return summary;
  return (
    <>
      {summary}
      <div class="stack-s">
        <p class="help prose">
          If the gene changes inside a cell type, the groups' lines part as that cell type's share grows. Each
          line is a plain fit to these points; the methods also allow for the other cell types and covariates.
        </p>
        <div class="plot-grid">
          {mixtures.map((chart) => (
            <Figure key={chart.title} chart={chart} />
          ))}
        </div>
      </div>
      {profiles.length > 0 && (
        <div class="stack-s">
          <div class="columns-wide">
            {profiles.map((chart) => (
              <Figure key={chart.title} chart={chart} />
            ))}
          </div>
          <Message tone="warning">{PROFILE_CAUTION}</Message>
        </div>
      )}
      <Numbers fit={fit} rows={rows} />
    </>
  );
}

function Verdicts({ detail: { methods } }: { detail: GeneDetail }) {
  const cellTypes = [...new Set(methods.flatMap(([, rows]) => rows.map(({ cell_type }) => cell_type)))];
  const cell = (row: ResultRow | undefined) =>
    row && (
      <>
        {Number.isNaN(row.fdr) ? <span class="muted">{note(row) || "–"}</span> : number(row.fdr)}{" "}
        <Verdict row={row} />
      </>
    );
  return (
    <div class="stack-s">
      <strong>Each method's verdict</strong>
      <ScrollTable
        label="Each method's verdict"
        head={["Cell type", ...methods.map(([method]) => `${methodName(method)} FDR`)].map((name) => (
          <th key={name}>{name}</th>
        ))}
      >
        {cellTypes.map((name) => (
          <tr key={name}>
            <th scope="row">{name}</th>
            {methods.map(([method, rows]) => (
              <td key={method}>{cell(rows.find(({ cell_type }) => cell_type === name))}</td>
            ))}
          </tr>
        ))}
      </ScrollTable>
    </div>
  );
}

/** Every number that the method gives, with a column for each cell type. */
function Numbers({ fit, rows }: { fit: Fit; rows: ResultRow[] }) {
  const columns = valueColumns(fit, true);
  return (
    <div class="stack-s">
      <strong>All of {fitName(fit)}'s numbers</strong>
      <ScrollTable
        label="All numbers for this gene"
        head={["Value", ...fit.cell_types].map((name, column) => (
          <th key={column} class={column > 0 ? "number" : undefined}>
            {name}
          </th>
        ))}
      >
        {columns.map(({ id, name, cell }) => (
          <tr key={id}>
            <th scope="row">{name}</th>
            {rows.map((row) => (
              <td key={row.cell_type} class="number">
                {cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </ScrollTable>
      <Key fit={fit} rows={rows} columns={columns} />
    </div>
  );
}
