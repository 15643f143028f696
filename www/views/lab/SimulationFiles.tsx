import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Message } from "../../components/Message";
import { download } from "../../download";
import { engine } from "../../engine/client";
import type { Scenario } from "../../generated/Scenario";
import { openSimulation } from "../../state/example";
import { attempt } from "../../state/problem";
import { wouldLoseWork } from "../../state/project";
import { lastScrolls } from "../../state/route";
import type { Source } from "./source";

const CONTENTS: Record<string, string> = {
  "bulk.tsv": "Expression of each gene in each sample",
  "samples.tsv": "Each sample’s group",
  "proportions.tsv": "Each sample’s cell mix",
  "signature.tsv": "Marker genes, for estimating the mix",
  "truth.tsv": "The true log2 fold changes",
  "truth.other.tsv": "The same for the third group",
};

type Props = { scenario: Scenario; source: Source; children: ComponentChildren };

/** The ways to take a simulation away. `children` are further buttons. */
export function SimulationFiles({ scenario, source: { population, cells }, children }: Props) {
  const settings = JSON.stringify([scenario, population, cells]);
  const [last, setLast] = useState<{ settings: string; files: File[] | null }>();
  const made = last?.settings === settings ? last.files : null;
  const [busy, setBusy] = useState(false);
  const problem = useSignal<string | null>(null);

  async function make() {
    setBusy(true);
    const simulate = () => engine("Simulating a study").simulateFrom(scenario, population, cells);
    const simulated = made ?? (await attempt(simulate, problem)) ?? null;
    setLast({ settings, files: simulated });
    setBusy(false);
    return simulated;
  }

  async function open() {
    if (wouldLoseWork.value && !confirm("Replace your files and results with this simulated study?")) return;
    const simulated = await make();
    if (!simulated) return;
    lastScrolls.analyse = 0;
    location.hash = "analyse";
    await openSimulation(async () => simulated, scenario.model === "repeated" ? { subject: "subject" } : {});
  }

  return (
    <>
      <div class="row">
        <button type="button" class="primary" disabled={busy} onClick={() => attempt(open)}>
          Open in Analyse
        </button>
        <button type="button" disabled={busy} onClick={make}>
          Make the files
        </button>
        {children}
      </div>
      {problem.value && <Message tone="error">{problem.value}</Message>}
      {made && (
        <ul class="columns simulated-files" aria-label="Simulated files">
          {made.map((file) => (
            <li key={file.name} class="field">
              <button type="button" onClick={() => download(file.name, file)}>
                Save {file.name}
              </button>
              <span class="help">{CONTENTS[file.name]}</span>
            </li>
          ))}
        </ul>
      )}
    </>
  );
}
