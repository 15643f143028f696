import { useMemo, useRef, useState } from "preact/hooks";
import { Figure } from "../../charts/Figure";
import { Failure } from "../../components/Failure";
import { TextField } from "../../components/fields";
import { Notices } from "../../components/Message";
import { Pager, usePaging } from "../../components/Pager";
import { ScrollTable } from "../../components/ScrollTable";
import { useQuery } from "../../engine/useQuery";
import { count, integer, number } from "../../format";
import type { PathwayDetail } from "../../generated/PathwayDetail";
import type { PathwayRow } from "../../generated/PathwayRow";
import { selectedGenes } from "../../state/selection";
import { headings, SaveButton } from "./parts";
import { dotPlot, setScores } from "./pathwayCharts";
import { compare, openedSet, type TestedPathways } from "./state";

const LISTED_GENES = 60;

export function PathwayResults({ tested }: { tested: TestedPathways }) {
  const { summary, subject } = tested;
  const dots = useMemo(() => dotPlot(tested), [tested]);
  const shown = useRef<HTMLDivElement>(null);
  const { value: detail, error } = useQuery(
    () => compare.pathwayDetail(openedSet.value ?? 0),
    [tested, openedSet.value],
  );
  function open(index: number) {
    openedSet.value = index;
    shown.current?.scrollIntoView({ block: "nearest" });
  }
  return (
    <>
      <div class="stack-s">
        <p class="compare-answer" role="status">
          {summary.answer}
        </p>
        <p class="help">{subject}.</p>
        <Notices notices={summary.notices} />
      </div>
      <Figure chart={dots} />
      <SetTable tested={tested} onOpen={open} />
      <Failure error={error} />
      <div ref={shown}>{detail && <OpenedSet detail={detail} />}</div>
    </>
  );
}

function SetTable({ tested, onOpen }: { tested: TestedPathways; onOpen: (index: number) => void }) {
  const [search, setSearch] = useState("");
  const paging = usePaging([tested, search]);
  const { value: [total, rows] = [0, []], error } = useQuery(
    () => compare.pathwayRows(search, paging.start, paging.end),
    [tested, search, paging.start],
  );
  const { columns, fdr } = tested.summary;
  const inside = columns.length > 1;
  const numbers = ({ size, shifts, within_fdr }: PathwayRow) =>
    [size, ...(shifts[0] ?? [])].concat(inside ? [within_fdr] : []);
  const where = ({ shifts, place }: PathwayRow) =>
    shifts
      .flatMap(([effect, own], at) =>
        at > 0 && own < fdr ? [`${effect < 0 ? "Falls" : "Rises"} in ${columns[at]}`] : [],
      )
      .join("; ") || place;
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
        head={headings(
          ["Set"],
          ["Genes", "Change in the tissue", "FDR in the tissue", ...(inside ? ["FDR inside cells"] : [])],
          inside ? ["Where"] : [],
        )}
      >
        {rows.map((row) => (
          <tr key={row.index}>
            <th scope="row" class="set-name">
              <button
                type="button"
                class="small quiet"
                aria-pressed={row.index === (openedSet.value ?? 0)}
                onClick={() => onOpen(row.index)}
              >
                {row.set}
              </button>
            </th>
            {numbers(row).map((value, column) => (
              <td key={column} class="number">
                {number(value)}
              </td>
            ))}
            {inside && <td>{where(row)}</td>}
          </tr>
        ))}
      </ScrollTable>
      {search && total === 0 && <p class="muted">No tested set has that in its name.</p>}
      <Pager paging={paging} total={total} />
    </div>
  );
}

function OpenedSet({ detail }: { detail: PathwayDetail }) {
  const { set, description, leading, genes } = detail;
  const chart = useMemo(() => setScores(detail), [detail]);
  const more = leading.length - LISTED_GENES;
  const isSelected = selectedGenes.value?.label === set;
  return (
    <div class="columns-wide">
      <Figure chart={chart} />
      <div class="well stack-s" aria-live="polite">
        <strong>{set}</strong>
        {description && <span class="help">{description}</span>}
        <span>
          {count(leading.length, "leading gene")}
          {leading.length > 0 && ": "}
          {leading.slice(0, LISTED_GENES).join(", ")}
          {more > 0 && ` and ${integer(more)} more in the download`}.
        </span>
        <div class="row">
          <button
            type="button"
            aria-pressed={isSelected}
            onClick={() => (selectedGenes.value = isSelected ? null : { label: set, genes })}
          >
            Select these genes
          </button>
        </div>
      </div>
    </div>
  );
}
