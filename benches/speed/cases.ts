/** What is timed. */
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { FORMATS, mixture, rewritten, type Study, simulated, singleCells, studyIn } from "./studies";

export type Case = {
  name: string;
  study: () => Study;
  /** As the page names it; in lower case, its id. By default, the default. */
  method?: string;
  /** The step of the run's record that is timed, if not the method; the export of profiles; or all from files to answer. */
  step?: "read" | "prepare" | "proportions" | "bulk" | "profiles" | "whole";
  published?: boolean;
  covariates?: string[];
  subject?: string;
  estimator?: string;
  /** A cell type to leave out of the tests. */
  drop?: string;
  /** Further flags, which keep the case to the command line. */
  flags?: string[];
};

export const baseline = () => simulated();
const onBaseline = (method: string): Case => ({ name: method, study: baseline, method });
const ELEVEN = [
  "Sift",
  "TOAST",
  "CellDMC",
  "LRCDE",
  "CeDAR",
  "csSAM",
  "TCA",
  "DESeq2",
  "Unico",
  "CARseq",
  "SCADIE",
];

const given = (shape: Parameters<typeof mixture>[0]) => () => ({ ...mixture(shape), signature: undefined });
const tuberculosis = (): Study => ({
  bulk: resolve("www/data/tuberculosis-counts.tsv.gz"),
  samples: resolve("www/data/tuberculosis-samples.tsv"),
});
const manySamples = (samples: number) => given({ genes: 100, samples, types: 6 });
const asWhole = (item: Case): Case => ({ ...item, step: "whole" });

const whole = [
  { name: "The baseline", study: baseline },
  { name: "The tuberculosis example, from two files", study: tuberculosis },
  { name: "The same with --sets hallmark", study: tuberculosis, flags: ["--sets", "hallmark"] },
  { name: "The baseline, eleven methods", study: baseline, flags: ["--method", ELEVEN.join().toLowerCase()] },
  { name: "The baseline, --checks", study: baseline, flags: ["--checks"] },
  {
    name: "The baseline, --method tca --profiles",
    study: baseline,
    flags: ["--method", "tca", "--profiles"],
  },
  { name: "100 genes × 1,000 pairs", study: manySamples(2000), subject: "pair" },
  {
    name: "100 genes × 2,000 samples, a factor of 200 levels",
    study: manySamples(2000),
    covariates: ["site"],
  },
  { name: "100 genes × 20,000 samples", study: manySamples(20_000), flags: [] },
].map(asWhole);

const repeated = () => simulated("--scenario", "repeated", "--genes", "3000");

const methods: Case[] = [
  { name: "Reading", study: baseline, method: "TOAST", step: "read" },
  { name: "Filter and size factors", study: baseline, method: "TOAST", step: "prepare" },
  { name: "The whole tissue's test", study: baseline, method: "TOAST", step: "bulk" },
  { name: "The tuberculosis example's proportions", study: tuberculosis, step: "proportions" },
  ...ELEVEN.map(onBaseline),
  { ...onBaseline("TOAST"), name: "TOAST as published", published: true },
  { ...onBaseline("SCADIE"), name: "SCADIE as published", published: true },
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
const estimating = (estimator: string, study: Case["study"]): Case => ({
  name: estimator,
  study,
  method: "TOAST",
  step: "proportions",
  estimator,
});

const estimators: Case[] = [
  ...["logfit", "dwls", "nnls", "rpc"].map((estimator) => estimating(estimator, unknownMix)),
  // These mixtures hold no tumour, so its share is the same in all and cannot be tested.
  { ...estimating("icedt", unknownMix), drop: "tumour" },
  estimating("svr", unknownMix),
  estimating("deconf", () => ({ ...unknownMix(), signature: undefined })),
  { ...estimating("music", withCells(100_000)), name: "music, after reading 100,000 cells" },
];

const bothOn = (name: string, study: Case["study"], covariates?: string[]): Case[] =>
  ["Sift", "TOAST"].map((method) => ({ name: `${method}: ${name}`, study, method, covariates }));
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
  ...bothOn("930,000 sites × 500 × 6", given({ genes: 930_000, samples: 500, types: 6, methylation: true })),
];

/** Too large for the page. */
const beyond = bothOn(
  "850,000 sites × 1,000 × 6",
  given({ genes: 850_000, samples: 1000, types: 6, methylation: true }),
);

export const SUITES: Record<string, Case[]> = {
  whole,
  methods,
  readers,
  estimators,
  shapes,
  largest,
  beyond,
};
