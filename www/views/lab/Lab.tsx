import { effect, signal } from "@preact/signals";
import { Tabs } from "../../components/Tabs";
import { engine } from "../../engine/client";
import { useQuery } from "../../engine/useQuery";
import type { LabCatalogue } from "../../generated/LabCatalogue";
import { Benchmark } from "./Benchmark";
import { OtherTrial } from "./ExperimentRun";
import { link, setLink } from "./link";
import { MethodContest } from "./MethodContest";
import { Planner } from "./Planner";
import { Simulate } from "./Simulate";
import { Waiting } from "./SourceField";
import "./lab.css";

const PAGES = [
  { value: "simulate", label: "Simulate", View: Simulate },
  { value: "benchmark", label: "Benchmark", View: Benchmark },
  { value: "plan", label: "Plan a study", View: Planner },
  { value: "methods", label: "Which method?", View: MethodContest },
] as const;

/** Kept while another section is in view. */
const page = signal<(typeof PAGES)[number]>(PAGES[0]);
effect(() => {
  const named = PAGES.find(({ value }) => value === link.value.page);
  if (link.value.section === "lab" && named) page.value = named;
});

/** Kept too, so that coming back does not wait for a busy worker. */
let known: LabCatalogue | undefined;

export function Lab() {
  const { error } = useQuery(async () => {
    known ??= await engine().labCatalogue();
  }, []);
  const { value, View } = page.value;
  return (
    <>
      <div class="hero stack">
        <h1>Lab</h1>
        <p class="lead">
          In a simulated study every true change is known. Use that to test methods, repeat published
          experiments, and find out how many samples you need.
        </p>
      </div>
      <OtherTrial />
      <Tabs label="Lab" tabs={[...PAGES]} value={value} onChange={(chosen) => setLink(`lab/${chosen}`)}>
        {known ? <View lab={known} /> : <Waiting error={error} />}
      </Tabs>
    </>
  );
}
