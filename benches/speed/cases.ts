/** What is timed. `r` and `target` are seconds on the machine where R's DESeq2 takes `R_DESEQ2`. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { FORMATS, mixture, rewritten, type Study, simulated, singleCells, studyIn } from "./studies";

export const R_DESEQ2 = 68;

export type Case = {
  name: string;
  study: () => Study;
  /** As the page names it; in lower case, its id. */
  method: string;
  /** The step of the run's record that is timed, if not the method; or the export of profiles. */
  step?: "read" | "prepare" | "proportions" | "profiles";
  published?: boolean;
  covariates?: string[];
  subject?: string;
  estimator?: string;
  /** A cell type to leave out of the tests. */
  drop?: string;
  r?: number;
  target?: number;
};

export const baseline = () => simulated();
const onBaseline = (method: string, r: number | undefined, target: number): Case => ({
  name: method,
  study: baseline,
  method,
  r,
  target,
});

const repeated = () => simulated("--scenario", "repeated", "--genes", "3000");

const methods: Case[] = [
  { name: "Reading", study: baseline, method: "TOAST", step: "read", target: 0.15 },
  { name: "Filter and size factors", study: baseline, method: "TOAST", step: "prepare", target: 0.2 },
  onBaseline("TOAST", 0.81, 0.055),
  onBaseline("CellDMC", 49, 0.06),
  onBaseline("LRCDE", 6.7, 0.07),
  onBaseline("CeDAR", 25, 0.17),
  onBaseline("csSAM", 113, 2.3),
  onBaseline("TCA", 238, 2.4),
  onBaseline("DESeq2", R_DESEQ2, 3.4),
  onBaseline("Unico", 9600, 5),
  onBaseline("CARseq", 6700, 13),
  onBaseline("Sift", undefined, 7),
  onBaseline("SCADIE", undefined, 15),
  { ...onBaseline("SCADIE", 5300, 7.5), name: "SCADIE as published", published: true },
  {
    name: "ISLET, 3,000 genes, 30 subjects",
    study: repeated,
    method: "ISLET",
    subject: "subject",
  },
  { name: "Sift with subjects, 3,000 genes", study: repeated, method: "Sift", subject: "subject" },
  {
    name: "SCADIE with three groups, 5,000 genes",
    study: () => simulated("--scenario", "three_groups"),
    method: "SCADIE",
  },
  {
    name: "Exporting TCA's profiles, 3,000 genes",
    study: () => simulated("--genes", "3000"),
    method: "TCA",
    step: "profiles",
  },
  {
    name: "HIRE, 10,000 sites, 100 samples",
    study: () => ({
      ...mixture({ genes: 10_000, samples: 100, types: 3, methylation: true }),
      signature: undefined,
    }),
    method: "HIRE",
  },
];

const readers = Object.keys(FORMATS).map(
  (name): Case => ({ name, study: () => rewritten(baseline(), name), method: "TOAST", step: "read" }),
);

const unknownMix = () => ({ ...mixture({ genes: 1000, samples: 200, types: 10 }), proportions: undefined });
const withCells = (cells: number) => () => ({
  ...unknownMix(),
  ...singleCells(unknownMix().signature, cells),
  signature: undefined,
});
const estimating = (estimator: string, study: Case["study"], target = 1): Case => ({
  name: estimator,
  study,
  method: "TOAST",
  step: "proportions",
  estimator,
  target,
});

const estimators: Case[] = [
  ...["dwls", "nnls", "rpc"].map((estimator) => estimating(estimator, unknownMix)),
  // These mixtures hold no tumour, so its share is the same in all and cannot be tested.
  { ...estimating("icedt", unknownMix), drop: "tumour" },
  estimating("svr", unknownMix, 5),
  estimating("deconf", () => ({ ...unknownMix(), signature: undefined })),
  { ...estimating("music", withCells(100_000)), name: "music, after reading 100,000 cells" },
];

const bothOn = (name: string, study: Case["study"], covariates?: string[]): Case[] =>
  ["Sift", "TOAST"].map((method) => ({ name: `${method}: ${name}`, study, method, covariates }));
const given = (shape: Parameters<typeof mixture>[0]) => () => ({ ...mixture(shape), signature: undefined });
const real = (name: string) => join(process.env.CELLSIFT_REAL_DATA ?? "", name);

const shapes: Case[] = [
  ...bothOn("20,000 × 12 × 2", given({ genes: 20_000, samples: 12, types: 2 })),
  ...bothOn("10,000 × 100 × 6", given({ genes: 10_000, samples: 100, types: 6 })),
  ...bothOn("100,000 × 100 × 6", given({ genes: 100_000, samples: 100, types: 6 })),
  ...bothOn("10,000 × 1,000 × 6", given({ genes: 10_000, samples: 1000, types: 6 })),
  ...bothOn("5,000 × 200 × 22", given({ genes: 5000, samples: 200, types: 22 })),
  ...bothOn("10,000 × 200 × 6, two covariates", () => simulated("--genes", "10000"), ["age", "batch"]),
  ...bothOn("10,000 × 200 × 6, sparse counts", () => simulated("--genes", "10000", "--depth", "0.03")),
  ...["real-ad", "real-asd", "real-ra"]
    .filter((name) => existsSync(real(name)))
    .flatMap((name) => bothOn(name, () => studyIn(real(name)))),
];

const largest: Case[] = [
  ...bothOn("60,000 × 1,000 × 10", given({ genes: 60_000, samples: 1000, types: 10 })),
  ...bothOn("850,000 sites × 200 × 6", given({ genes: 850_000, samples: 200, types: 6, methylation: true })),
];

/** Too large for the page. */
const beyond = bothOn(
  "850,000 sites × 1,000 × 6",
  given({ genes: 850_000, samples: 1000, types: 6, methylation: true }),
);

export const SUITES: Record<string, Case[]> = { methods, readers, estimators, shapes, largest, beyond };
