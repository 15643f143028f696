import type { ComponentChildren } from "preact";
import { Disclosure } from "../../components/Disclosure";
import { Message } from "../../components/Message";
import { Step } from "../../components/Step";
import { download } from "../../download";
import { engine } from "../../engine/client";
import { useQuery } from "../../engine/useQuery";
import { list } from "../../format";
import type { Method } from "../../generated/Method";
import { saveProject, unsaved } from "../../state/project";
import { methodEntry, methodName } from "../../state/recipe";
import { outOfDate, results } from "../../state/results";
import { saveTable } from "../../state/run";
import { Command } from "./Command";
import { OpenProject } from "./OpenProject";
import { reportFile } from "./report";
import { SaveButton } from "./SaveButton";
import "./share.css";

const saving = (name: string, content: () => Promise<Blob>) => async () => download(name, await content());

export function ShareStep() {
  const run = results.value;
  const isSaved = !unsaved.value;
  return (
    <Step id="share" number={4} title="Share" done={run !== null && isSaved}>
      {outOfDate.value && (
        <Message tone="info">
          The report, tables and command are of the results above, not of the settings you changed since.
        </Message>
      )}
      <div class="columns-wide three offers">
        {run && (
          <Offer
            title="Report"
            help="One page to read, print or send: the answer, figures and top genes at your thresholds, and a methods paragraph with citations."
          >
            <SaveButton primary onSave={saving("cellsift-report.html", reportFile)}>
              Save the report
            </SaveButton>
          </Offer>
        )}
        {run && (
          <Offer
            title="Workbook"
            help="Each gene’s verdict and place, the programmes, each method’s numbers in every cell type, and the proportions."
          >
            <SaveButton onSave={saving("results.xlsx", engine("Writing the workbook").excelFile)}>
              Save for Excel
            </SaveButton>
          </Offer>
        )}
        <Offer
          title="Project"
          help={`Your data files, settings${run ? ", results and view" : ""} in one file, to open here again. It holds your data, so mind who you send it to. The browser keeps none of it once this tab closes.`}
        >
          <SaveButton onSave={saveProject}>Save the project</SaveButton>
          <OpenProject />
          <span class="help" role="status">
            {isSaved && "No unsaved changes."}
          </span>
        </Offer>
      </div>
      {run && (
        <div class="stack-s">
          <Profiles methods={run.recipe.methods.filter((method) => methodEntry(method)?.has_profiles)} />
          <Disclosure summary="Tables as text, for R or Python">
            <TextFiles />
          </Disclosure>
          <Disclosure summary="The same analysis on the command line">
            <Command />
          </Disclosure>
        </div>
      )}
    </Step>
  );
}

function Offer({ title, help, children }: { title: string; help: string; children: ComponentChildren }) {
  return (
    <div class="well offer">
      <h3>{title}</h3>
      <p class="help">{help}</p>
      <div class="row">{children}</div>
    </div>
  );
}

const CONTENTS: Record<string, string> = {
  "genes.tsv": "A row for each gene, with its verdict, place and parts.",
  "results.tsv": "A row for each method, gene and cell type.",
  "bulk_test.tsv": "The ordinary test of the whole tissue, which ignores cell types.",
  "proportions.tsv": "Each sample’s mix of cells, as the methods were given it.",
  "run.json": "The record: version, settings, repairs and timings.",
};

function TextFiles() {
  const { value: names = [] } = useQuery(() => engine().runFileNames(), [results.value]);
  return (
    <ul class="stack-s text-files">
      {names.map((name) => (
        <li key={name} class="row">
          <SaveButton onSave={() => saveTable(name)}>
            {name === "run.json" ? "Save the record" : `Save ${name}`}
          </SaveButton>
          <span class="help">{CONTENTS[name] ?? "The mix of cells as this method estimated it."}</span>
        </li>
      ))}
    </ul>
  );
}

function Profiles({ methods }: { methods: Method[] }) {
  if (methods.length === 0) return null;
  return (
    <Disclosure summary="Each sample’s levels in each cell type">
      <p class="prose">
        From {list(methods.map(methodName))}, as one table for each cell type. These are estimates, pulled
        towards their own group’s mean, and are <strong>not fit for a t test</strong> between the groups.
      </p>
      <div class="row">
        <SaveButton onSave={saving("profiles.zip", engine("Writing the profiles").profilesFile)}>
          Save the profiles
        </SaveButton>
      </div>
    </Disclosure>
  );
}
