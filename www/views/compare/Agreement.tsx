import { useMemo, useState } from "preact/hooks";
import { Figure, Provenance } from "../../charts/Figure";
import { Failure } from "../../components/Failure";
import { SelectField } from "../../components/fields";
import { useQuery } from "../../engine/useQuery";
import { count, integer, list, percent } from "../../format";
import type { Method } from "../../generated/Method";
import type { MethodAgreement } from "../../generated/MethodAgreement";
import type { PairMeasure } from "../../generated/PairMeasure";
import type { Scope } from "../../generated/Scope";
import { methodName } from "../../state/recipe";
import { results } from "../../state/results";
import { callsAlone, overlap, pairScatter, upset } from "./agreementCharts";
import { Consensus } from "./Consensus";
import { CellTypeField } from "./parts";
import { byTopLists, cellType, chosenPair, compare, ruleText, scope, useFits } from "./state";

export function Agreement() {
  const fits = useFits();
  if (!fits) return null;
  const compared = fits.filter(({ comparable }) => comparable);
  const apart = fits.filter(({ comparable }) => !comparable).map(({ method }) => methodName(method));
  const [first, second] = compared;
  return (
    <div class="compare stack-l">
      {first && second ? (
        <Comparison cellTypes={first.cell_types} firstPair={[first.method, second.method]} />
      ) : (
        <p class="prose">To compare methods, tick two or more under Method that use the same cell types.</p>
      )}
      {apart.length > 0 && fits.length > 1 && (
        <p class="help">
          {list(apart)} finds cell types of its own, so it cannot be compared with the others.
        </p>
      )}
    </div>
  );
}

function Comparison({ cellTypes, firstPair }: { cellTypes: string[]; firstPair: [Method, Method] }) {
  const wanted = scope.value;
  const { value, error } = useQuery(
    async () => ({ asked: wanted, agreement: await compare.methodAgreement(wanted) }),
    [wanted, cellTypes],
  );
  const charts = useMemo(() => {
    if (!value || value.agreement.called === 0) return null;
    return {
      upset: upset(value.agreement),
      alone: callsAlone(value.agreement),
      overlap: overlap(value.agreement),
    };
  }, [value]);
  if (!value) return <Failure error={error} />;

  const { agreement, asked } = value;
  const methods = agreement.methods.map(({ method }) => method);
  const where = asked.cellType === null ? "" : ` in ${cellTypes[asked.cellType]}`;
  return (
    <Provenance.Provider
      value={`${results.value?.comparisons[asked.comparison]}; calls${where} ${ruleText(asked)}`}
    >
      <p class="compare-answer" role="status">
        {answer(agreement, asked, cellTypes)}
      </p>
      <div class="columns">
        <CellTypeField
          names={cellTypes}
          value={cellType.value}
          onChange={(chosen) => (cellType.value = chosen)}
        />
        <SelectField
          label="Count as a call"
          help="Top lists are equally long, so a bold method gains nothing."
          value={byTopLists.value}
          onChange={(top) => (byTopLists.value = top)}
          choices={[
            { value: false, label: "A hit by FDR" },
            { value: true, label: "Each method's top 5%" },
          ]}
        />
      </div>
      <div class="columns-wide">
        {charts && (
          <div class="stack-l">
            <Figure chart={charts.upset} />
            <Figure chart={charts.alone} />
          </div>
        )}
        <div class="stack-l">
          <Pair asked={asked} methods={methods} pair={chosenPair.value ?? firstPair} />
          {charts && <Figure chart={charts.overlap} />}
        </div>
      </div>
      {charts && <Consensus asked={asked} agreement={agreement} />}
    </Provenance.Provider>
  );
}

function answer(
  { methods, called, at_least, opposed, signed }: MethodAgreement,
  asked: Scope,
  names: string[],
) {
  const where = asked.cellType === null ? "" : ` in ${names[asked.cellType]}`;
  if (called === 0) return `No method calls a gene${where} ${ruleText(asked)}.`;
  const everyone = at_least.at(-1) ?? 0;
  const alone = methods.reduce((sum, method) => sum + method.alone, 0);
  const part = (calls: number) => (calls === 0 ? "none" : `${integer(calls)} (${percent(calls / called)})`);
  return [
    `Of the ${count(called, "call")} made${where} ${ruleText(asked)},`,
    `${methods.length === 2 ? "both" : `all ${methods.length}`} methods agree on ${part(everyone)},`,
    `and ${part(alone)} ${alone > 1 ? "come" : "comes"} from one method alone.`,
    signed && opposed > 0 && `They disagree on the direction of ${count(opposed, "gene")}.`,
    asked.cellType === null && "A call is a rise or a fall of one gene in one cell type.",
  ]
    .filter(Boolean)
    .join(" ");
}

function Pair({ asked, methods, pair: [x, y] }: { asked: Scope; methods: Method[]; pair: [Method, Method] }) {
  const [measure, setMeasure] = useState<PairMeasure>("evidence");
  const { value: chart, error } = useQuery(
    async () => pairScatter(await compare.pairScatter(asked, x, y, measure), [x, y], measure),
    [asked, methods.join(), x, y, measure],
  );
  const choices = methods.map((value) => ({ value, label: methodName(value) }));
  return (
    <div class="stack-s">
      {chart && <Figure chart={chart} />}
      <Failure error={error} />
      <div class="row">
        <SelectField
          label="Across"
          value={x}
          choices={choices}
          onChange={(next) => (chosenPair.value = [next, next === y ? x : y])}
        />
        <SelectField
          label="Upwards"
          value={y}
          choices={choices}
          onChange={(next) => (chosenPair.value = [next === x ? y : x, next])}
        />
        <SelectField<PairMeasure>
          label="Plot their"
          value={measure}
          onChange={setMeasure}
          choices={[
            { value: "evidence", label: "Evidence" },
            { value: "fold_change", label: "Fold changes" },
          ]}
        />
      </div>
    </div>
  );
}
