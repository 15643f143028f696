/** Studies that come with the page. Their files are read like any others. */
import { engine } from "../engine/client";
import type { DesignRecipe } from "../generated/DesignRecipe";
import type { Role } from "../generated/Role";
import { type Addition, example, inTurn, replaceFiles } from "./files";
import { editDesign, history } from "./recipe";
import { running, truth } from "./results";
import { run } from "./run";
import { comparison } from "./selection";

export type Example = {
  title: string;
  /** What to look for. */
  note: string;
  credit: string;
  open: () => Promise<void>;
};

type About = Omit<Example, "open">;

type Study = { additions: Addition[]; changes?: File };

/** `shown` is the position of the comparison to show first. */
async function open(about: About, load: () => Promise<Study>, design: Partial<DesignRecipe>, shown = 0) {
  running.value = true;
  try {
    const { additions, changes = null } = await load();
    // In the very next turn, so that files which the user adds meanwhile replace the example too.
    const mark = async () => {
      example.value = about;
      truth.value = changes;
      editDesign(design);
      comparison.value = shown;
      history.value = [];
    };
    await Promise.all([replaceFiles(additions), inTurn(mark)]);
    await run();
  } finally {
    running.value = false;
  }
}

async function fetched(name: string, role: Role): Promise<Addition> {
  const response = await fetch(`data/${name}`).catch(() => null);
  if (!response?.ok) throw new Error("the example could not be loaded; check the connection and try again");
  return { file: new File([await response.blob()], name), choices: { role } };
}

function published(id: string, about: About, design: Partial<DesignRecipe> = {}, shown = 0): Example {
  const load = async () => ({
    additions: await Promise.all([
      fetched(`${id}-counts.tsv.gz`, "expression"),
      fetched(`${id}-samples.tsv`, "samples"),
    ]),
  });
  return { ...about, open: () => open(about, load, design, shown) };
}

const SIMULATED: About = {
  title: "A simulated study",
  note: "Every true change is known, so the answer is scored against the truth.",
  credit: "Drawn afresh by cellsift’s own simulator",
};

const ROLES: Record<string, Role> = {
  "bulk.tsv": "expression",
  "samples.tsv": "samples",
  "proportions.tsv": "proportions",
};

/** Replaces the loaded study with a simulation's files, keeps their truth, and runs them. */
export function openSimulation(simulate: () => Promise<File[]>, design: Partial<DesignRecipe> = {}) {
  const load = async () => {
    const simulated = await simulate();
    const additions = simulated.flatMap((file) => {
      const role = ROLES[file.name];
      return role ? [{ file: new File([file], `simulated-${file.name}`), choices: { role } }] : [];
    });
    return { additions, changes: simulated.find(({ name }) => name === "truth.tsv") };
  };
  return open(SIMULATED, load, design);
}

export const TUBERCULOSIS = published("tuberculosis", {
  title: "Tuberculosis in human blood",
  note: "31 people with HIV. Neutrophils double, which accounts for most of the genes that differ. Look for the few that changed inside them.",
  credit: "Verma et al. 2018, BMC Infect Dis 18:220 (MIT licence)",
});

export const EXAMPLES: Example[] = [
  TUBERCULOSIS,
  published(
    "influenza",
    {
      title: "Influenza in mouse brain",
      note: "Cerebellum of 22 mice, before infection and 4 and 8 days after. Look for myelin genes, such as Mag, falling with the oligodendrocytes by day 8.",
      credit: "Blackmore et al. 2017, PNAS 114:E6107; prepared by The Carpentries (CC BY 4.0)",
    },
    { group: "time", reference: "Day0", covariates: [{ column: "sex", role: null }] },
    1,
  ),
  {
    ...SIMULATED,
    open: () =>
      openSimulation(() =>
        engine("Simulating a study").simulate({ genes: 2000, controls: 50, cases: 50, depth_spread: 0.2 }),
      ),
  },
];
