import { signal } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { engine } from "../../engine/client";
import { useQuery } from "../../engine/useQuery";
import { count } from "../../format";
import type { BenchmarkPlan } from "../../generated/BenchmarkPlan";
import type { LabCatalogue } from "../../generated/LabCatalogue";
import type { PresetEntry } from "../../generated/PresetEntry";
import { attempt } from "../../state/problem";
import { BenchmarkResults } from "./BenchmarkResults";
import { Claims } from "./Claims";
import { ExperimentRun } from "./ExperimentRun";
import { link, setLink } from "./link";
import { OwnGrid } from "./OwnGrid";
import { Waiting } from "./SourceField";
import { start, trialFor } from "./trials";

type Chosen = { preset: PresetEntry; full: boolean };

/** Null for the user's own grid. */
const chosen = signal<Chosen | null>(null);
const plans = new Map<string, Promise<BenchmarkPlan>>();

async function experimentOf({ preset: { id }, full }: Chosen) {
  const plan = plans.get(`${id} ${full}`) ?? engine().presetPlan(id, full);
  const experiment = { plan: await plan, preset: id, question: null };
  plans.set(`${id} ${full}`, plan);
  return experiment;
}

export function Benchmark({ lab }: { lab: LabCatalogue }) {
  const { settings } = link.value;
  const below = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const preset = lab.presets.find(({ id }) => id === settings.get("preset"));
    if (preset) chosen.value = { preset, full: settings.get("size") === "full" };
  }, [String(settings)]);
  const current = chosen.value;
  useEffect(() => {
    const named = current ? { preset: current.preset.id, size: current.full ? "full" : null } : {};
    if (link.value.section === "lab" && current === chosen.value) setLink("lab/benchmark", named);
  }, [current]);

  function choose(choice: Chosen | null) {
    chosen.value = choice;
    below.current?.focus({ preventScroll: true });
    below.current?.scrollIntoView();
    if (choice && !choice.full)
      void attempt(async () => start(trialFor(choice.preset.title, await experimentOf(choice), null)));
  }

  return (
    <>
      <section class="card stack">
        <h2>Repeat an experiment</h2>
        <p class="muted prose">
          Quick starts at once and takes about a minute, with fewer genes and replicates. Full is the size of
          the paper, and tells you its time first.
        </p>
        <div class="columns-wide three">
          {[...new Set(lab.presets.map(({ source }) => source))].map((source) => (
            <div key={source} class="stack-s">
              <h3>{source ?? "cellsift’s own"}</h3>
              <ul class="presets">
                {lab.presets
                  .filter((preset) => preset.source === source)
                  .map((preset) => (
                    <PresetRow key={preset.id} preset={preset} onChoose={choose} />
                  ))}
              </ul>
              {source === null && (
                <button type="button" onClick={() => choose(null)}>
                  Design your own
                </button>
              )}
            </div>
          ))}
        </div>
      </section>
      <div class="card stack experiment" ref={below} tabIndex={-1}>
        {current ? (
          <PresetRun key={`${current.preset.id} ${current.full}`} lab={lab} choice={current} />
        ) : (
          <OwnGrid lab={lab} />
        )}
      </div>
    </>
  );
}

function PresetRow({ preset, onChoose }: { preset: PresetEntry; onChoose: (choice: Chosen) => void }) {
  return (
    <li>
      <span>{preset.title}</span>
      {["Quick", "Full"].map((size) => (
        <button
          key={size}
          type="button"
          class="small quiet"
          aria-label={`${size}: ${preset.title}`}
          aria-current={chosen.value?.preset.id === preset.id && chosen.value.full === (size === "Full")}
          onClick={() => onChoose({ preset, full: size === "Full" })}
        >
          {size}
        </button>
      ))}
    </li>
  );
}

function PresetRun({ lab, choice }: { lab: LabCatalogue; choice: Chosen }) {
  const { value: experiment, error } = useQuery(() => experimentOf(choice), []);
  if (!experiment) return <Waiting error={error} />;
  const [{ preset, full }, { plan }] = [choice, experiment];
  const genes = plan.settings.map(({ scenario }) => scenario.genes);
  const methods = new Set(plan.contenders.map(({ method }) => method)).size;
  const drawnOnce = plan.settings.some(({ scenario }) => scenario.profiles === "group");
  return (
    <>
      <h2>
        {preset.title} <span class="badge">{full ? "Full" : "Quick"}</span>
      </h2>
      <p class="muted prose">
        {preset.source && `After ${preset.source}. `}
        {count(methods, "method")}
        {plan.contenders.length > methods && ` in ${plan.contenders.length} versions`} on{" "}
        {count(plan.settings.length, "scenario")}, with {new Set(genes).size > 1 && "up to "}
        {count(Math.max(...genes), "gene")} and {count(plan.replicates, "replicate")}.
        {drawnOnce &&
          " The paper draws profiles once a group, so even unchanged genes differ: on that form, trust the rankings and not the false discovery rates."}
      </p>
      <ExperimentRun title={preset.title} experiment={experiment}>
        {({ summary, claims }) => (
          <>
            <Claims claims={claims} settled={full && summary.tasks_done === summary.tasks} />
            <BenchmarkResults lab={lab} plan={plan} summary={summary} featured={preset} />
          </>
        )}
      </ExperimentRun>
    </>
  );
}
