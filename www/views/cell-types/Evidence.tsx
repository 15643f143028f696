import { useMemo } from "preact/hooks";
import { agreementChart, fitChart, screeChart, separationChart } from "../../charts/estimates";
import { Figure } from "../../charts/Figure";
import { Disclosure } from "../../components/Disclosure";
import { Message, Notices } from "../../components/Message";
import { ScrollTable } from "../../components/ScrollTable";
import { engine } from "../../engine/client";
import { useQuery } from "../../engine/useQuery";
import { count, integer, number, percent } from "../../format";
import type { Estimated } from "../../generated/Estimated";
import type { GeneOverlap } from "../../generated/GeneOverlap";
import type { Marker } from "../../generated/Marker";
import { recipe } from "../../state/recipe";
import { estimatorAbout } from "./EstimationForm";

const SHOWN_MARKERS = 10;

/** The grounds for trusting estimated proportions, or not. */
export function Evidence({ estimated }: { estimated: Estimated }) {
  const { proportions, overlap, signature, components, estimator } = estimated;
  const charts = useMemo(
    () => [
      fitChart(estimated),
      ...(signature ? [separationChart(signature)] : []),
      ...(components ? [screeChart(components)] : []),
    ],
    [estimated],
  );
  const markers = (signature ?? components)?.markers;
  return (
    <>
      <Disclosure summary="Fit and marker genes" initiallyOpen={components !== null}>
        {overlap && <Overlap overlap={overlap} />}
        <div class="columns-wide">
          {charts.map((chart) => (
            <Figure key={chart.title} chart={chart} />
          ))}
        </div>
        {signature && (
          <p class="help">
            The signature has {count(signature.genes, "gene")} and a condition number of{" "}
            {number(signature.condition_number)}: the most that it can magnify noise. Cell types that
            correlate strongly are hard to tell apart, and better merged.
          </p>
        )}
        {components && (
          <p class="help">
            The data suggest {components.suggested} cell types. Recognise each from its markers, and name it
            under “Merge, rename or drop cell types”.
          </p>
        )}
        {markers && (
          <Markers names={signature?.correlations.columns ?? proportions.columns} markers={markers} />
        )}
      </Disclosure>
      {estimator !== "deconf" && (
        <Disclosure summary="Agreement with other estimators">
          <Agreement estimated={estimated} />
        </Disclosure>
      )}
    </>
  );
}

function Overlap({ overlap }: { overlap: GeneOverlap }) {
  return (
    <p class="help">
      {integer(overlap.shared)} of the reference’s {count(overlap.reference_genes, "gene")} (
      {percent(overlap.shared / overlap.reference_genes)}) are in your data
      {overlap.mapped > 0 && `, ${integer(overlap.mapped)} of them matched through the table of gene ids`}.
      Your ids look like {overlap.bulk_examples.join(", ")}; the reference’s like{" "}
      {overlap.reference_examples.join(", ")}.
      {overlap.missing_examples.length > 0 && ` Not found: ${overlap.missing_examples.join(", ")}…`}
    </p>
  );
}

function Markers({ names, markers }: { names: string[]; markers: Marker[][] }) {
  return (
    <ScrollTable
      label="Marker genes"
      head={["Cell type", "Markers, the most specific first"].map((name) => <th key={name}>{name}</th>)}
    >
      {names.map((name, type) => (
        <tr key={name}>
          <th scope="row">{name}</th>
          <td>
            {markers[type]
              ?.slice(0, SHOWN_MARKERS)
              .map(({ gene }) => gene)
              .join(", ")}
          </td>
        </tr>
      ))}
    </ScrollTable>
  );
}

function Agreement({ estimated }: { estimated: Estimated }) {
  const { value, error } = useQuery(async () => {
    if (!recipe.value) return undefined;
    const { others, notices } = await engine("Comparing estimators").estimatorAgreement(recipe.value);
    const title = (of: Pick<Estimated, "estimator">) => estimatorAbout(of.estimator)?.title ?? of.estimator;
    return {
      notices,
      charts: others.map((other) => agreementChart(estimated, title(estimated), other, title(other))),
    };
  }, [JSON.stringify(estimated.proportions)]);
  if (error) return <Message tone="error">{error}</Message>;
  return (
    <>
      <div class="columns">
        {value?.charts.map((chart) => (
          <Figure key={chart.title} chart={chart} />
        ))}
      </div>
      <Notices notices={value?.notices ?? []} />
    </>
  );
}
