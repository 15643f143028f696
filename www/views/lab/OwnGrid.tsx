import { signal } from "@preact/signals";
import { NumberField, SelectField } from "../../components/fields";
import type { BenchmarkPlan } from "../../generated/BenchmarkPlan";
import type { LabCatalogue } from "../../generated/LabCatalogue";
import type { Method } from "../../generated/Method";
import type { Scenario } from "../../generated/Scenario";
import { catalogue, methodName } from "../../state/recipe";
import { BenchmarkResults, type Featured } from "./BenchmarkResults";
import { CheckList } from "./CheckList";
import { ExperimentRun } from "./ExperimentRun";
import { differences } from "./link";
import { SourceField, Waiting } from "./SourceField";
import { baseline, changes, SCENARIO_NAMES, type Source, sourceKind, useSource } from "./source";

const TITLE = "Your own benchmark";
const FEATURED: Featured = {
  metrics: ["tdr", "power", "fdr", "verdict_power", "verdict_fdr", "seconds"],
  curves: ["top_tdr", "roc", "calibration", "power_by_cell_type"],
  axes: [],
};
const OPTIONS = [
  { value: [false], label: "cellsift’s defaults" },
  { value: [true], label: "As published" },
  { value: [true, false], label: "Both" },
];

const grid = signal({
  methods: ["sift", "toast", "tca"] as Method[],
  scenarios: ["Baseline", "Small study"],
  published: [false],
  genes: 3000,
  replicates: 3,
});

function edit(change: Partial<typeof grid.value>) {
  grid.value = { ...grid.value, ...change };
}

/** The named scenarios' changes, less those that would set aside the user's own data, and the Simulate form's. */
function variations(lab: LabCatalogue): [string, Partial<Scenario>][] {
  const kind = sourceKind.value;
  const named = lab.scenarios.flatMap(([name, scenario]): [string, Partial<Scenario>][] => {
    const change = differences(scenario, baseline(lab));
    const replacesSource = change.model || (change.tissue && change.changed !== 0);
    return kind !== "tissue" && replacesSource ? [] : [[SCENARIO_NAMES[name] ?? name, change]];
  });
  return [...named, ["As set under Simulate", changes.value[kind]]];
}

function planOf(lab: LabCatalogue, { base, population }: Source): BenchmarkPlan {
  const { methods, scenarios, published, genes, replicates } = grid.value;
  const contender = (method: Method, published: boolean) => {
    const label = `${methodName(method)}${published ? ", as published" : ""}`;
    return { label, method, published, options: {}, estimator: null };
  };
  return {
    settings: variations(lab)
      .filter(([label]) => scenarios.includes(label))
      .map(([label, change]) => ({ label, scenario: { ...base, ...change, genes } })),
    contenders: methods.flatMap((method) => published.map((each) => contender(method, each))),
    replicates,
    population,
  };
}

export function OwnGrid({ lab }: { lab: LabCatalogue }) {
  const { methods, scenarios, published, genes, replicates } = grid.value;
  const { source, error } = useSource(lab, sourceKind.value);
  const plan = source && planOf(lab, source);
  return (
    <>
      <h2>{TITLE}</h2>
      <CheckList
        label="Methods"
        choices={catalogue.value?.methods.map(({ id, name }) => ({ value: id, label: name })) ?? []}
        value={methods}
        onChange={(methods) => edit({ methods })}
      />
      <CheckList
        label="Scenarios"
        choices={variations(lab).map(([label]) => ({ value: label, label }))}
        value={scenarios}
        onChange={(scenarios) => edit({ scenarios })}
      />
      <div class="columns">
        <SourceField />
        <SelectField
          label="Options"
          help="As published means the authors’ packages, with no filter or normalisation."
          choices={OPTIONS}
          value={published}
          onChange={(published) => edit({ published })}
        />
        <NumberField
          label="Genes"
          help="In every scenario. More give steadier figures, and take longer."
          whole
          min={10}
          max={100_000}
          value={genes}
          onChange={(value) => edit({ genes: value ?? genes })}
        />
        <NumberField
          label="Replicates"
          help="Studies drawn for each scenario. You can add more afterwards."
          whole
          min={1}
          max={500}
          value={replicates}
          onChange={(value) => edit({ replicates: value ?? replicates })}
        />
      </div>
      {!source || !plan ? (
        <Waiting error={error} />
      ) : plan.settings.length * plan.contenders.length === 0 ? (
        <p class="muted">Choose at least one method and one scenario.</p>
      ) : (
        <ExperimentRun title={TITLE} experiment={{ plan, preset: null, question: null }} cells={source.cells}>
          {({ summary }) => <BenchmarkResults lab={lab} plan={plan} summary={summary} featured={FEATURED} />}
        </ExperimentRun>
      )}
    </>
  );
}
