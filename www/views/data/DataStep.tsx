import { Disclosure } from "../../components/Disclosure";
import { FileDrop } from "../../components/FileDrop";
import { Message, Notices } from "../../components/Message";
import { Step } from "../../components/Step";
import { count } from "../../format";
import type { DatasetSummary } from "../../generated/DatasetSummary";
import type { Role } from "../../generated/Role";
import { addFiles, files, filesOf, refused } from "../../state/files";
import { attempt, sentence } from "../../state/problem";
import { review } from "../../state/review";
import { DataSettings, ScaleQuestion } from "./DataSettings";
import { FileList } from "./FileList";
import { Matching } from "./Matching";
import { RefusedFile } from "./RefusedFile";
import { SampleQuality } from "./SampleQuality";
import { LeftOut, SampleTable } from "./SampleTable";
import { Templates } from "./Templates";
import { useDropsAnywhere } from "./useDropsAnywhere";

const SLOTS: { role: Role; label: string; help: string }[] = [
  {
    role: "expression",
    label: "Expression",
    help: "Genes by samples: counts, TPM, array or methylation values. Or one file for each sample.",
  },
  {
    role: "samples",
    label: "Samples",
    help: "One row for each sample, with its group and anything to adjust for, such as age or batch.",
  },
  {
    role: "proportions",
    label: "Proportions",
    help: "Optional: each sample’s mix of cell types. If you have none, they are estimated.",
  },
];

const KINDS = { counts: "read counts", continuous: "continuous expression", methylation: "methylation" };

export const loadedAs = (...roles: Role[]) => {
  const names = roles.flatMap((role) => filesOf(role)).map(({ name }) => name);
  return names.length > 3 ? count(names.length, "file") : names.join(", ");
};

export function DataStep() {
  const { data, data_problem, questions = [] } = review.value ?? {};
  useDropsAnywhere();
  return (
    <Step id="data" number={1} title="Data" done={Boolean(data)}>
      <div class="columns-wide file-slots">
        {SLOTS.map(({ role, label, help }) => (
          // Several files dropped together are sorted by their content, wherever they land.
          <FileDrop
            key={role}
            label={label}
            help={help}
            loaded={loadedAs(role)}
            onFiles={(chosen) => attempt(() => addFiles(chosen, chosen.length > 1 ? {} : { role }))}
          />
        ))}
      </div>
      <p class="help">
        Or drop all your files or folders at once, anywhere on the page. Text, gzip and Excel all work, as
        does the output of featureCounts, HTSeq, STAR, salmon, GEO and CIBERSORTx. <Templates />
      </p>
      {refused.value.map((failure) => (
        <RefusedFile key={failure.file} {...failure} />
      ))}
      {data_problem && (data || questions.length === 0) && (
        <Message tone="error">{sentence(data_problem)}</Message>
      )}
      {files.value.length > 0 && <FileList />}
      <Matching />
      {data && <WhatWasRead data={data} />}
      {/* A setting can be the reason that there are no data, so these do not depend on them. */}
      {filesOf("expression").length > 0 && (
        <div class="stack-s">
          <LeftOut />
          <Disclosure summary="Kind of data, filter and normalisation">
            <DataSettings data={data ?? null} />
          </Disclosure>
        </div>
      )}
    </Step>
  );
}

function WhatWasRead({ data }: { data: DatasetSummary }) {
  const hasSheet = data.columns.some(({ name }) => name !== "group") || filesOf("samples").length > 0;
  const listed = new Set(files.value.flatMap(({ repairs }) => repairs.map(({ text }) => text)));
  return (
    <>
      <p>
        <strong>
          {count(data.genes, data.kind === "methylation" ? "site" : "gene")} in{" "}
          {count(data.samples.length, "sample")}
        </strong>
        {!data.needs_scale && `, taken as ${KINDS[data.kind]}`}.
      </p>
      {data.needs_scale && <ScaleQuestion data={data} />}
      <Notices notices={data.notices.filter(({ text }) => !listed.has(text))} />
      <div class="stack-s">
        {hasSheet && (
          <Disclosure summary="Sample sheet and column types">
            <SampleTable data={data} assigning={false} />
          </Disclosure>
        )}
        <Disclosure summary="Assign the samples to groups">
          <SampleTable data={data} assigning />
        </Disclosure>
        <Disclosure summary="Sample quality: depth, PCA and correlation">
          <SampleQuality />
        </Disclosure>
      </div>
    </>
  );
}
