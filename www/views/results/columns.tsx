/** The columns that the table and a gene's view share. */
import type { ComponentChildren } from "preact";
import { number } from "../../format";
import type { GeneCause } from "../../generated/GeneCause";
import type { GeneClass } from "../../generated/GeneClass";
import type { ResultRow } from "../../generated/ResultRow";
import { type Fit, fitName } from "./api";
import { colourOf } from "./charts/causes";
import { CAUSES, extraName, interval, isKeyExtra, note, reason, statusName, VERDICTS } from "./words";

export type Column = {
  /** Its name in results.tsv. */
  id: string;
  name: string;
  help?: string;
  numeric: boolean;
  cell: (row: ResultRow) => ComponentChildren;
};

export function Verdict({ row: { verdict } }: { row: ResultRow }) {
  const { sign, word, colour } = VERDICTS[verdict];
  return verdict === "none" ? null : (
    <strong>
      <span aria-hidden="true" style={{ color: colour }}>
        {sign}
      </span>{" "}
      {word}
    </strong>
  );
}

export function valueColumns({ sides, extras }: Fit, everyExtra: boolean): Column[] {
  const plain = (
    id: "mean_reference" | "mean_tested" | "log2_fold_change" | "p_value" | "fdr",
    name: string,
  ) => ({
    id,
    name,
    numeric: true,
    cell: (row: ResultRow) => number(row[id]),
  });
  const effect = (row: ResultRow) => (
    <>
      {number(row.effect)} <span class="muted">{interval(row)}</span>
    </>
  );
  const own = extras.map(([id, help], at) => ({
    id,
    name: extraName(id),
    help,
    numeric: true,
    cell: (row: ResultRow) => number(row.extras[at] ?? null),
  }));
  return [
    plain("mean_reference", sides ? `Mean in ${sides[0]}` : "Reference mean"),
    plain("mean_tested", sides ? `Mean in ${sides[1]}` : "Tested mean"),
    { id: "effect", name: "Effect (95% interval)", numeric: true, cell: effect },
    plain("log2_fold_change", "log2 fold change"),
    plain("p_value", "p"),
    plain("fdr", "FDR"),
    ...own.filter(({ id }) => everyExtra || isKeyExtra(id)),
    { id: "status", name: "Note", numeric: false, cell: note },
  ];
}

function Cause({ cause, classes }: { cause: GeneCause; classes: GeneClass[] }) {
  const { verdict, place, programme } = cause;
  return verdict === "none" ? null : (
    <div class="cause">
      <span aria-hidden="true" style={{ color: colourOf(cause, classes) }}>
        ●
      </span>{" "}
      {CAUSES[verdict].word}
      {place && ": "}
      <strong>{place}</strong>
      {programme && <span class="muted"> (in {programme})</span>}
    </div>
  );
}

/** The columns of the whole tissue's table, which has a row for each gene. */
export function geneColumns({ has_causes, is_methylation }: Fit, classes: GeneClass[]): Column[] {
  const [size, unit] = is_methylation
    ? (["effect", "change in beta"] as const)
    : (["log2_fold_change", "log2 fold change"] as const);
  const numeric = (id: string, name: string, cell: Column["cell"]) => ({ id, name, numeric: true, cell });
  const part = (id: "mix" | "within", name: string) =>
    numeric(
      id,
      `${name} (95% interval)`,
      ({ cause }) =>
        cause && (
          <>
            {number(cause[id].change)} <span class="muted">{interval(cause[id])}</span>
          </>
        ),
    );
  const verdict = (row: ResultRow) =>
    has_causes && row.cause ? <Cause cause={row.cause} classes={classes} /> : <Verdict row={row} />;
  const causes = [
    part("mix", "From the mix"),
    part("within", "Inside cells"),
    numeric("within_fdr", "FDR inside cells", ({ cause }) => number(cause?.within_fdr ?? null)),
  ];
  return [
    {
      id: "verdict",
      name: "Verdict",
      numeric: false,
      cell: (row) => (note(row) && !row.cause?.place && row.verdict === "none" ? note(row) : verdict(row)),
    },
    numeric(size, `Tissue ${unit}`, (row) => number(row[size])),
    ...(has_causes ? [] : [numeric("p_value", "p", (row) => number(row.p_value))]),
    numeric("fdr", "Tissue FDR", (row) => number(row.fdr)),
    ...(has_causes ? causes : []),
  ];
}

/** Says why values are missing from these rows, and what the method's own columns mean. */
export function Key({ fit, rows, columns }: { fit: Fit; rows: ResultRow[]; columns: Column[] }) {
  const statuses = [...new Set(rows.map(({ status }) => status))].filter((status) => status !== "ok");
  const lacks = (row: ResultRow) =>
    row.status === "ok" &&
    [row.mean_tested, row.lower, row.log2_fold_change, row.p_value, row.fdr].some(Number.isNaN);
  const entries = [
    ...statuses.map((status) => [
      status === "ambiguous" ? "may be … instead" : statusName(status),
      reason(status),
    ]),
    ...(rows.some(lacks) ? [["– with no note", `${fitName(fit)} does not report this value here.`]] : []),
    ...columns.flatMap(({ name, help }) => (help ? [[name, help]] : [])),
  ];
  return entries.length === 0 ? null : (
    <ul class="notices help">
      {entries.map(([name, text]) => (
        <li key={name}>
          <strong>{name}:</strong> {text}
        </li>
      ))}
    </ul>
  );
}
