import { useMemo } from "preact/hooks";
import { Figure } from "../../charts/Figure";
import { Failure } from "../../components/Failure";
import { Field } from "../../components/fields";
import { ScrollTable } from "../../components/ScrollTable";
import { count, integer, list, percent } from "../../format";
import type { KnownGenes } from "../../generated/KnownGenes";
import { cellTypeName, type Fit, type ViewProps } from "./api";
import { knownChart } from "./charts/summary";
import { knownText } from "./state";

const NAMED_MISSING = 8;

export function KnownList({ fit, known, error }: ViewProps & { error: string | undefined }) {
  const charts = useMemo(() => (known ? knownChart(known) : []), [known]);
  return (
    <div class="columns-wide">
      <div class="stack-s">
        <Field
          label="Genes that you expect to change"
          help="They are marked in every plot. To say which way, follow a name with up, down or a log fold change."
        >
          {(control) => (
            <textarea
              {...control}
              rows={9}
              spellcheck={false}
              placeholder={"APOE up\nSYT1 down\nTREM2"}
              value={knownText.value}
              onInput={({ currentTarget }) => {
                knownText.value = currentTarget.value;
              }}
            />
          )}
        </Field>
        <p role="status">{known && coverage(known)}</p>
        <Failure error={error} />
      </div>
      <div class="stack">
        {known && known.found.length > 0 && <Tallies fit={fit} known={known} />}
        {charts.map((chart) => (
          <Figure key={chart.title} chart={chart} />
        ))}
      </div>
    </div>
  );
}

function coverage({ found, missing }: KnownGenes): string {
  const more = missing.length > NAMED_MISSING ? [`${integer(missing.length - NAMED_MISSING)} more`] : [];
  const absent =
    missing.length > 0 ? ` Not in this study: ${list([...missing.slice(0, NAMED_MISSING), ...more])}.` : "";
  return `${count(found.length, "gene")} found.${absent}`;
}

function Tallies({ fit, known: { cell_types } }: { fit: Fit; known: KnownGenes }) {
  const staged = cell_types.some(({ agreeing_at_start }) => agreeing_at_start !== null);
  const ways = staged ? ["Expected way, initial", "Expected way, final"] : ["Move the expected way"];
  return (
    <ScrollTable
      label="Known genes in each cell type"
      head={["Cell type", "Hits", ...ways].map((name, column) => (
        <th key={name} class={column > 0 ? "number" : undefined}>
          {name}
        </th>
      ))}
    >
      {cell_types.map(({ cell_type, hits, directed, agreeing, agreeing_at_start }, k) => (
        <tr key={cell_type}>
          <th scope="row">{cellTypeName(fit, k)}</th>
          <td class="number">{integer(hits)}</td>
          {(staged ? [agreeing_at_start ?? 0, agreeing] : [agreeing]).map((genes, column) => (
            <td key={column} class="number">
              {directed > 0
                ? `${integer(genes)} of ${integer(directed)} (${percent(genes / directed)})`
                : "–"}
            </td>
          ))}
        </tr>
      ))}
    </ScrollTable>
  );
}
