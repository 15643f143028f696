import { useMemo, useState } from "preact/hooks";
import { Figure } from "../../charts/Figure";
import { Failure } from "../../components/Failure";
import { TextField } from "../../components/fields";
import { Notices } from "../../components/Message";
import { Pager, usePaging } from "../../components/Pager";
import { ScrollTable } from "../../components/ScrollTable";
import { useQuery } from "../../engine/useQuery";
import { count, integer, list, number } from "../../format";
import type { PathwayRow } from "../../generated/PathwayRow";
import type { PathwaySummary } from "../../generated/PathwaySummary";
import { headings, SaveButton } from "./parts";
import { dotPlot, runningScore, scoreName } from "./pathwayCharts";
import { compare, fdrText, openedSet, type TestedPathways } from "./state";

const LISTED_GENES = 60;

export function PathwayResults({ tested }: { tested: TestedPathways }) {
  const { summary, subject } = tested;
  const dots = useMemo(() => summary.plotted.length > 0 && dotPlot(tested), [tested]);
  return (
    <>
      <div class="stack-s">
        <p class="compare-answer" role="status">
          {answer(summary)}
        </p>
        <p class="help">
          {subject}. Genes are treated as independent, so sets of genes that vary together look surer than
          they are.
        </p>
        <Notices notices={summary.notices} />
      </div>
      {dots && <Figure chart={dots} />}
      <SetTable tested={tested} />
      {openedSet.value && <OpenedSet row={openedSet.value} />}
    </>
  );
}

function answer({ cell_types, plotted: [first], fdr, signed }: PathwaySummary): string {
  const found = cell_types.filter(([, sets]) => sets > 0);
  if (found.length === 0 || !first) return `No gene set stands out at ${fdrText(fdr)}.`;
  const counts = list(found.map(([name, sets]) => `${integer(sets)} in ${name}`));
  const verb = signed && first.index !== null ? `which ${first.score < 0 ? "falls" : "rises"} ` : "";
  return `Gene sets that stand out at ${fdrText(fdr)}: ${counts}. The strongest is “${first.set}”, ${verb}in ${first.cell_type}.`;
}

function SetTable({ tested }: { tested: TestedPathways }) {
  const [search, setSearch] = useState("");
  const paging = usePaging([tested, search]);
  const { value: [total, rows] = [0, []], error } = useQuery(
    () => compare.pathwayRows(search, paging.start, paging.end),
    [tested, search, paging.start],
  );
  const opened = openedSet.value;
  const members = tested.question.test === "ranking" ? "Leading genes" : "Hits";
  return (
    <div class="stack">
      <div class="row bottom">
        <TextField label="Find a set" live value={search} onChange={setSearch} />
        <SaveButton name="pathways.tsv" make={(api) => api.pathwaysFile()}>
          Download the pathways
        </SaveButton>
      </div>
      <Failure error={error} />
      <ScrollTable
        label="Tested gene sets"
        head={headings(["Set", "Cell type"], ["Genes", members, scoreName(tested), "p-value", "FDR"])}
      >
        {rows.map((row, place) => (
          <tr key={place}>
            <th scope="row" class="set-name">
              <button
                type="button"
                class="small quiet"
                aria-pressed={row.set === opened?.set && row.cell_type === opened.cell_type}
                onClick={() => (openedSet.value = row)}
              >
                {row.set}
              </button>
            </th>
            <td>{row.cell_type}</td>
            {[row.size, row.genes.length, row.score, row.p_value, row.fdr].map((value, column) => (
              <td key={column} class="number">
                {number(value)}
              </td>
            ))}
          </tr>
        ))}
      </ScrollTable>
      {search && total === 0 && <p class="muted">No tested set has that in its name.</p>}
      <Pager paging={paging} total={total} />
    </div>
  );
}

export const curveOf = async (row: PathwayRow) =>
  row.index === null ? null : runningScore(await compare.pathwayCurve(row.cell_type, row.index), row);

function OpenedSet({ row }: { row: PathwayRow }) {
  const { value: curve, error } = useQuery(() => curveOf(row), [row]);
  const { set, cell_type, description, genes, index } = row;
  const more = genes.length - LISTED_GENES;
  return (
    <div class="columns-wide">
      {curve && <Figure chart={curve} />}
      <div class="well stack-s" aria-live="polite">
        <strong>
          {set}, in {cell_type}
        </strong>
        {description && <span class="help">{description}</span>}
        <span>
          {index === null ? count(genes.length, "hit") : count(genes.length, "leading gene")}
          {genes.length > 0 && ": "}
          {genes.slice(0, LISTED_GENES).join(", ")}
          {more > 0 && ` and ${integer(more)} more in the download`}.
        </span>
        <Failure error={error} />
      </div>
    </div>
  );
}
