import { Failure } from "../../components/Failure";
import { SelectField } from "../../components/fields";
import { Pager, usePaging } from "../../components/Pager";
import { ScrollTable } from "../../components/ScrollTable";
import { useQuery } from "../../engine/useQuery";
import { count, list, number } from "../../format";
import type { MethodAgreement } from "../../generated/MethodAgreement";
import type { Scope } from "../../generated/Scope";
import { methodName } from "../../state/recipe";
import { GeneCell, headings, SaveButton } from "./parts";
import { chosenLeast, compare, leastOf } from "./state";

export function Consensus({ asked, agreement }: { asked: Scope; agreement: MethodAgreement }) {
  const least = leastOf(agreement.methods.length);
  const total = agreement.at_least[least - 1] ?? 0;
  const paging = usePaging([agreement, least]);
  const { value: calls = [], error } = useQuery(
    () => compare.consensusCalls(asked, least, paging.start, paging.end),
    [agreement, least, paging.start],
  );
  return (
    <section class="stack">
      <h3>Consensus</h3>
      <p class="help prose">
        Methods share their data and many assumptions, so they can agree on a false call. This list has no FDR
        of its own.
      </p>
      <div class="row bottom">
        <SelectField
          label={agreement.signed ? "Called in the same direction by" : "Called by"}
          value={least}
          onChange={(chosen) => (chosenLeast.value = chosen)}
          choices={agreement.at_least.map((calls, index) => ({
            value: index + 1,
            label: `At least ${count(index + 1, "method")} (${count(calls, "call")})`,
          }))}
        />
        <SaveButton name="consensus.tsv" make={(api) => api.consensusFile(asked, least)}>
          Download the consensus
        </SaveButton>
      </div>
      <Failure error={error} />
      {total === 0 && <p class="muted">No call has that much support.</p>}
      {total > 0 && (
        <ScrollTable
          label="Consensus calls"
          head={headings(["Gene", "Cell type", "Direction"], ["Median log2 fold change"], ["Called by"])}
        >
          {calls.map(({ gene, name, cell_type, rises, log2_fold_change, in_median, methods, against }) => (
            <tr key={`${gene} ${cell_type}`}>
              <GeneCell gene={gene} name={name} />
              <td>{cell_type}</td>
              <td>{rises === null ? "–" : rises ? "Up" : "Down"}</td>
              <td class="number">
                {number(log2_fold_change)}{" "}
                {in_median > 0 && <span class="muted">of {count(in_median, "method")}</span>}
              </td>
              <td>
                {list(methods.map(methodName))}
                {against.length > 0 && `; the other way by ${list(against.map(methodName))}`}
              </td>
            </tr>
          ))}
        </ScrollTable>
      )}
      <Pager paging={paging} total={total} />
    </section>
  );
}
