import { signal } from "@preact/signals";
import { NumberField, SelectField } from "../../components/fields";
import { Message } from "../../components/Message";
import { OptionsForm } from "../../components/OptionsForm";
import { engine } from "../../engine/client";
import { useQuery } from "../../engine/useQuery";
import { integer } from "../../format";
import type { LabCatalogue } from "../../generated/LabCatalogue";
import type { PowerQuestion } from "../../generated/PowerQuestion";
import type { Scenario } from "../../generated/Scenario";
import { methodName, recipe } from "../../state/recipe";
import { CheckList } from "./CheckList";
import { ExperimentRun } from "./ExperimentRun";
import { differences } from "./link";
import { depthName, foldName, PowerAnswers } from "./PowerAnswers";
import { SourceField, Waiting } from "./SourceField";
import { type Source, sourceKind, useSource } from "./source";

const SIZES = [5, 10, 20, 40, 70, 100, 200, 400, 800].map((value) => ({ value, label: integer(value) }));
const FOLDS = [0.5, 1, 1.5, 2, 3].map((value) => ({ value, label: foldName(value) }));
const DEPTHS = [0.25, 1, 4, 16].map((value) => ({ value, label: depthName(value) }));

const choices = signal<Partial<PowerQuestion>>({ log2_fold_changes: [1, 2] });
const assumptions = signal<Partial<Scenario>>({});

function edit(change: Partial<PowerQuestion>) {
  choices.value = { ...choices.value, ...change };
}

function questionOf({ question }: LabCatalogue, { base, population }: Source): PowerQuestion {
  const genes = Math.min(base.genes, question.scenario.genes);
  return { ...question, ...choices.value, population, scenario: { ...base, genes, ...assumptions.value } };
}

export function Planner({ lab }: { lab: LabCatalogue }) {
  const { source, error } = useSource(lab, sourceKind.value);
  const { sizes, log2_fold_changes, depths, method, target_power } = { ...lab.question, ...choices.value };
  const assumed = ["changed", ...(sourceKind.value === "tissue" ? ["tissue"] : [])];
  return (
    <section class="card stack">
      <h2>How many samples do I need?</h2>
      <p class="muted prose">
        Power is the share of true changes that a study finds, at a false discovery rate of 5%. cellsift
        measures it by simulating studies of each size and analysing them.
      </p>
      <div class="columns planner">
        <SourceField />
        <OptionsForm
          fields={lab.scenario_fields.filter(({ name }) => assumed.includes(name))}
          values={{ ...lab.question.scenario, ...assumptions.value }}
          onChange={(values) => {
            assumptions.value = differences(values, lab.question.scenario);
          }}
        />
        <SelectField
          label="Method"
          help="The one that you will analyse the study with."
          choices={lab.planner_methods.map((value) => ({ value, label: methodName(value) }))}
          value={method}
          onChange={(method) => edit({ method })}
        />
        <NumberField
          label="Power wanted (%)"
          help="You can change this afterwards."
          whole
          min={1}
          max={99}
          value={Math.round(100 * target_power)}
          onChange={(value) => edit({ target_power: (value ?? 0) / 100 })}
        />
      </div>
      {sourceKind.value === "study" && recipe.value?.design.subject && (
        <Message tone="warning">
          Your study has several samples from each {recipe.value.design.subject}. The plan does not model
          that: it is for one sample from each person.
        </Message>
      )}
      <div class="columns-wide three">
        <CheckList
          label="People a group"
          choices={SIZES}
          value={sizes}
          onChange={(sizes) => edit({ sizes })}
        />
        <CheckList
          label="Size of the changes"
          choices={FOLDS}
          value={log2_fold_changes}
          onChange={(log2_fold_changes) => edit({ log2_fold_changes })}
        />
        <CheckList
          label="Sequencing depth"
          choices={DEPTHS}
          value={depths}
          onChange={(depths) => edit({ depths })}
        />
      </div>
      {!source ? (
        <Waiting error={error} />
      ) : sizes.length * log2_fold_changes.length * depths.length === 0 ? (
        <p class="muted">Choose at least one number of people, one size of change and one depth.</p>
      ) : (
        <PowerRun question={questionOf(lab, source)} source={source} />
      )}
    </section>
  );
}

function PowerRun({ question, source }: { question: PowerQuestion; source: Source }) {
  const { value: experiment, error } = useQuery(
    async () => ({ plan: await engine().powerPlan(question), preset: null, question }),
    [JSON.stringify(question)],
  );
  if (!experiment) return <Waiting error={error} />;
  return (
    <ExperimentRun title="Planning a study" experiment={experiment} cells={source.cells}>
      {({ answers, summary }, covered) => (
        <PowerAnswers
          question={experiment.question}
          answers={answers}
          covered={covered}
          refusal={summary.cells.find(({ refusal }) => refusal)?.refusal ?? null}
        />
      )}
    </ExperimentRun>
  );
}
