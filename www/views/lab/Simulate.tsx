import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { Disclosure } from "../../components/Disclosure";
import { SelectField } from "../../components/fields";
import { OptionsForm } from "../../components/OptionsForm";
import type { LabCatalogue } from "../../generated/LabCatalogue";
import type { Scenario } from "../../generated/Scenario";
import { CopyLink } from "./CopyLink";
import { differences, link, linkedValue, setLink } from "./link";
import { SimulationFiles } from "./SimulationFiles";
import { SourceField, Waiting } from "./SourceField";
import { changes, SCENARIO_NAMES, type SourceKind, sourceKind, useSource, wantedKind } from "./source";

const MAIN = ["model", "tissue", "genes", "controls", "cases", "changed", "log2_fold_change", "seed"];

/** Whether a setting has any effect. */
function applies(name: string, scenario: Scenario, kind: SourceKind): boolean {
  const model = kind === "cells" ? null : scenario.model;
  const when: Record<string, boolean> = {
    model: kind !== "cells",
    cell_types: kind !== "cells",
    tissue: kind === "tissue" && model !== "scadie",
    log2_fold_change: model !== "scadie",
    fold_change_spread: model !== "scadie",
    profiles: model === "counts",
    scale: kind === "tissue" && model === "scadie",
    visits: model === "repeated",
    subject_spread: model === "repeated",
    visit_spread: model === "repeated",
  };
  return when[name] ?? true;
}

/** Takes the settings from a link that has some, and otherwise keeps the link in step with the form. */
function useLinkedSettings({ scenario_fields }: LabCatalogue) {
  const { section, settings } = link.value;
  const [taken, setTaken] = useState(false);
  useLayoutEffect(() => {
    setTaken(true);
    if (String(settings) === "") return;
    const pairs = scenario_fields.map(({ name, control }) => [
      name,
      linkedValue(settings.get(name), control),
    ]);
    const tissue = Object.fromEntries(pairs.filter(([, value]) => value !== undefined));
    changes.value = { ...changes.value, tissue };
    wantedKind.value = "tissue";
  }, [String(settings)]);
  const shared = sourceKind.value === "tissue" ? changes.value.tissue : {};
  useEffect(() => {
    if (taken && section === "lab") setLink("lab/simulate", shared);
  }, [taken, JSON.stringify(shared), String(settings) === ""]);
}

export function Simulate({ lab }: { lab: LabCatalogue }) {
  useLinkedSettings(lab);
  const kind = sourceKind.value;
  const { source, error } = useSource(lab, kind);
  const scenario = source && { ...source.base, ...changes.value[kind] };
  const change = (to: Scenario | undefined) => {
    if (source && to) changes.value = { ...changes.value, [kind]: differences(to, source.base) };
  };
  const named = lab.scenarios.find(([, other]) => JSON.stringify(other) === JSON.stringify(scenario))?.[0];
  const form = (shown: (name: string) => boolean) => {
    if (!scenario) return null;
    const fields = lab.scenario_fields.filter(({ name }) => shown(name) && applies(name, scenario, kind));
    return <OptionsForm fields={fields} values={scenario} onChange={change} />;
  };

  return (
    <section class="card stack">
      <h2>Simulate a study</h2>
      <div class="columns">
        <SourceField />
        {kind === "tissue" && (
          <SelectField
            label="Scenario"
            help="A ready-made set of the settings below."
            value={named ?? ""}
            choices={[
              ...lab.scenarios.map(([value]) => ({ value, label: SCENARIO_NAMES[value] ?? value })),
              { value: "", label: "Your own", disabled: true },
            ]}
            onChange={(name) => change(new Map(lab.scenarios).get(name))}
          />
        )}
      </div>
      {source && scenario ? (
        <>
          {form((name) => MAIN.includes(name))}
          <Disclosure summary="More settings">
            <div class="well">{form((name) => !MAIN.includes(name) && name !== "profiles")}</div>
          </Disclosure>
          {applies("profiles", scenario, kind) && (
            <Disclosure summary="Do people differ? Drawing for each sample or once a group">
              <ProfileDraws />
              {form((name) => name === "profiles")}
            </Disclosure>
          )}
          <SimulationFiles scenario={scenario} source={source}>
            {kind === "tissue" && <CopyLink />}
          </SimulationFiles>
        </>
      ) : (
        <Waiting error={error} />
      )}
    </section>
  );
}

function ProfileDraws() {
  return (
    <div class="prose stack-s">
      <p>
        A gene’s level in a cell type varies from person to person. By default the simulator draws that level{" "}
        <strong>for each sample</strong>, so people differ, and an unchanged gene has the same average in both
        groups.
      </p>
      <p>
        Meng et al. (2023) draw it <strong>once for each group</strong>. Everyone in a group is then alike,
        and the two draws differ, so even “unchanged” genes differ between the groups. A sensitive method
        finds those differences and is blamed for false calls. Choose this only to compare with that paper,
        and then trust the order of the genes, not the false discovery rate.
      </p>
    </div>
  );
}
