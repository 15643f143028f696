import { useMemo } from "preact/hooks";
import { Figure } from "../../charts/Figure";
import { Disclosure } from "../../components/Disclosure";
import { Failure } from "../../components/Failure";
import { Notices } from "../../components/Message";
import { Pager, usePaging } from "../../components/Pager";
import { ScrollTable } from "../../components/ScrollTable";
import { useQuery } from "../../engine/useQuery";
import { count, integer, list, number, percent } from "../../format";
import type { CheckVerdict } from "../../generated/CheckVerdict";
import type { MethodChecks } from "../../generated/MethodChecks";
import { methodName } from "../../state/recipe";
import { shuffleChart, survivalChart } from "./checkCharts";
import { GeneCell, headings, SaveButton } from "./parts";
import { compare, fdrText } from "./state";

/** A verdict as a table cell, and as a sentence that ends with cell types. */
type Wording = Record<CheckVerdict, [cell: string, lead: string]>;

const NO_HITS: Wording["no_hits"] = ["No hits", "There are no hits in"];
const TOO_FEW: Wording["too_few_runs"] = ["Too few repeats", "It takes at least 5 repeats to judge"];

const CHANCE: Wording = {
  sound: ["Beyond chance", "There are far more hits than chance gives in"],
  mixed: ["Partly chance", "Chance could explain a fair share of the hits in"],
  doubtful: ["Could be chance", "Chance could explain the hits in"],
  too_few_runs: TOO_FEW,
  no_hits: NO_HITS,
};

const SURVIVAL: Wording = {
  sound: ["Stable", "Most hits survive in"],
  mixed: ["Partly stable", "Many hits depend on the exact proportions in"],
  doubtful: ["Fragile", "Most hits depend on the exact proportions in"],
  too_few_runs: TOO_FEW,
  no_hits: NO_HITS,
};

function Answer({ judged, wording }: { judged: [{ cell_type: string }, CheckVerdict][]; wording: Wording }) {
  const sentences = Object.entries(wording).flatMap(([verdict, [, lead]]) => {
    const names = judged.filter(([, given]) => given === verdict).map(([{ cell_type }]) => cell_type);
    return names.length > 0 ? [`${lead} ${list(names)}.`] : [];
  });
  return (
    <p class="compare-answer" role="status">
      {sentences.join(" ")}
    </p>
  );
}

type RowProps = { cellType: string; numbers: string[]; verdict: CheckVerdict; wording: Wording };

const VerdictRow = ({ cellType, numbers, verdict, wording }: RowProps) => (
  <tr>
    <th scope="row">{cellType}</th>
    {numbers.map((text, column) => (
      <td key={column} class="number">
        {text}
      </td>
    ))}
    <td class={`verdict ${verdict}`}>{wording[verdict][0]}</td>
  </tr>
);

export function CheckResults({ made }: { made: MethodChecks }) {
  return (
    <>
      <Notices notices={made.notices} />
      {made.shuffles.length > 0 && <Shuffles made={made} />}
      {made.survival.length > 0 && <Survival made={made} />}
      <div class="row">
        <SaveButton name="checks.tsv" make={(api) => api.checksFile()}>
          Download the checks
        </SaveButton>
        <span class="help">
          {methodName(made.method)}, {made.comparison}. Here a hit is any gene at {fdrText(made.options.fdr)},
          whatever its fold change.
        </span>
      </div>
    </>
  );
}

function Shuffles({ made }: { made: MethodChecks }) {
  const chart = useMemo(() => shuffleChart(made), [made]);
  return (
    <section class="stack">
      <h3>With no change inside cells</h3>
      <Answer judged={made.shuffles} wording={CHANCE} />
      <div class="columns-wide">
        <Figure chart={chart} />
        <ScrollTable
          label="Hits by chance"
          head={headings(["Cell type"], ["Hits", "By chance", "At worst"], ["Verdict"])}
        >
          {made.shuffles.map(([{ cell_type, real, mean, shuffled }, verdict]) => (
            <VerdictRow
              key={cell_type}
              cellType={cell_type}
              numbers={[integer(real), number(mean), integer(Math.max(...shuffled))]}
              verdict={verdict}
              wording={CHANCE}
            />
          ))}
        </ScrollTable>
      </div>
      <p class="help prose">
        “By chance” is the mean of {count(made.shuffles[0]?.[0].shuffled.length ?? 0, "draw")} of data like
        yours, in which the mix shifts but nothing changes inside cells. It cannot reveal false hits that a
        batch causes.
      </p>
    </section>
  );
}

function Survival({ made }: { made: MethodChecks }) {
  const chart = useMemo(() => survivalChart(made), [made]);
  const total = made.survival.reduce((sum, [{ hits }]) => sum + hits, 0);
  return (
    <section class="stack">
      <h3>With {number(100 * made.options.proportion_error)}% error in the proportions</h3>
      <Answer judged={made.survival} wording={SURVIVAL} />
      {total > 0 && (
        <>
          <div class="columns-wide">
            <Figure chart={chart} />
            <ScrollTable label="Stable hits" head={headings(["Cell type"], ["Hits", "Stable"], ["Verdict"])}>
              {made.survival.map(([{ cell_type, hits, stable }, verdict]) => (
                <VerdictRow
                  key={cell_type}
                  cellType={cell_type}
                  numbers={[hits, stable].map(integer)}
                  verdict={verdict}
                  wording={SURVIVAL}
                />
              ))}
            </ScrollTable>
          </div>
          <p class="help prose">
            A hit is stable if it remains, in the same direction, in at least 80% of the repeats.
          </p>
          <Disclosure summary="Each hit, least stable first">
            <Hits made={made} total={total} />
          </Disclosure>
        </>
      )}
    </section>
  );
}

function Hits({ made, total }: { made: MethodChecks; total: number }) {
  const paging = usePaging([made]);
  const { value: hits = [], error } = useQuery(
    () => compare.checkedHits(paging.start, paging.end),
    [made, paging.start],
  );
  return (
    <>
      <Failure error={error} />
      <ScrollTable
        label="Survival of each hit"
        head={headings(["Gene", "Cell type"], ["FDR", "Survives in"])}
      >
        {hits.map(({ gene, name, cell_type, fdr, survival }) => (
          <tr key={`${gene} ${cell_type}`}>
            <GeneCell gene={gene} name={name} />
            <td>{cell_type}</td>
            <td class="number">{number(fdr)}</td>
            <td class="number">{percent(survival)}</td>
          </tr>
        ))}
      </ScrollTable>
      <div class="row spread">
        <Pager paging={paging} total={total} />
        <SaveButton name="hit-survival.tsv" make={(api) => api.checkedHitsFile()}>
          Download each hit's survival
        </SaveButton>
      </div>
    </>
  );
}
