import { download } from "../../download";

/** The layout of each file, with the same six samples in all. */
const TEMPLATES = {
  expression: [
    "gene,S1,S2,S3,S4,S5,S6",
    "ACTB,51230,48377,60114,55902,47251,58460",
    "CD3E,1840,2213,1675,1102,987,1254",
    "GBP5,412,388,530,2961,3410,2208",
  ],
  samples: [
    "sample,group,sex,age",
    "S1,control,female,34",
    "S2,control,male,51",
    "S3,control,female,47",
    "S4,case,male,39",
    "S5,case,female,58",
    "S6,case,male,44",
  ],
  proportions: [
    "sample,Neutrophils,T cells,Monocytes",
    "S1,0.55,0.35,0.10",
    "S2,0.50,0.42,0.08",
    "S3,0.58,0.33,0.09",
    "S4,0.68,0.21,0.11",
    "S5,0.71,0.17,0.12",
    "S6,0.64,0.26,0.10",
  ],
};

export function Templates() {
  return (
    <span class="templates">
      Templates:
      {Object.entries(TEMPLATES).map(([name, lines]) => (
        <button
          key={name}
          type="button"
          class="small quiet"
          onClick={() => download(`${name}.csv`, new Blob([`${lines.join("\n")}\n`], { type: "text/csv" }))}
        >
          {name}.csv
        </button>
      ))}
    </span>
  );
}
