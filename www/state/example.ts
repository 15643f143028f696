import { engine } from "../engine/client";
import type { Role } from "../generated/Role";
import type { Scenario } from "../generated/Scenario";
import { example, replaceFiles } from "./files";
import { truth } from "./results";
import { run } from "./run";

/** Blood from 50 patients and 50 controls, whose mix of cells differs as well as their genes. */
export const EXAMPLE: Partial<Scenario> = { genes: 2000, controls: 50, cases: 50, depth_spread: 0.2 };

const ROLES: Record<string, Role> = {
  "bulk.tsv": "expression",
  "samples.tsv": "samples",
  "proportions.tsv": "proportions",
};

/** Replaces the loaded study with a simulation's files, read like any others, and keeps their truth. */
export async function openSimulatedFiles(simulated: File[]) {
  const renamed = (file: File) => new File([file], `simulated-${file.name}`);
  await replaceFiles(
    simulated.flatMap((file) =>
      ROLES[file.name] ? [{ file: renamed(file), choices: { role: ROLES[file.name] } }] : [],
    ),
  );
  example.value = { title: "A simulated study", note: "Every true change is known." };
  truth.value = simulated.find(({ name }) => name === "truth.tsv") ?? null;
}

/** Simulates a study, opens it and runs it. */
export async function openSimulation(scenario: Partial<Scenario>) {
  await openSimulatedFiles(await engine("Simulating a study").simulate(scenario));
  await run();
}
