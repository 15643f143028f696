import { effect, signal } from "@preact/signals";
import { Provenance } from "../../charts/Figure";
import { Disclosure } from "../../components/Disclosure";
import { Failure } from "../../components/Failure";
import { FileDrop } from "../../components/FileDrop";
import { NumberField, SelectField } from "../../components/fields";
import { engine } from "../../engine/client";
import { useQuery } from "../../engine/useQuery";
import type { BundledSets } from "../../generated/BundledSets";
import type { PathwayQuestion } from "../../generated/PathwayQuestion";
import { addFiles, filesOf, refused } from "../../state/files";
import { attempt } from "../../state/problem";
import { onProjectOpened } from "../../state/project";
import { keepWithResults, results } from "../../state/results";
import { comparison } from "../../state/selection";
import { viewSignal } from "../../state/view";
import { PathwayResults } from "./PathwayResults";
import { compare, openedSet, pathwayProblem, pathways } from "./state";

const USUAL = { collection: null as string | null, minSize: 10, maxSize: 2000 };
const form = viewSignal("pathway_form", USUAL);
/** The latest test's question, by which an opened project makes it again. */
const asked = viewSignal<{ collection: string; question: PathwayQuestion } | null>("pathways", null);
const edit = (change: Partial<typeof USUAL>) => (form.value = { ...form.value, ...change });
const busy = signal(false);

export function Pathways() {
  const { value: bundled, error } = useQuery(() => compare.bundledSets(), []);
  return bundled ? <PathwayForm bundled={bundled} /> : <Failure error={error} />;
}

function PathwayForm({ bundled }: { bundled: BundledSets[] }) {
  const { minSize, maxSize, collection: chosen } = form.value;
  const collections = collectionsOf(bundled);
  const collection = collections.find(({ name }) => name === chosen) ?? collections[0];
  if (!collection) return null;

  const question: PathwayQuestion = { comparison: comparison.value, minSize, maxSize };
  const tested = pathways.value;
  const stale =
    tested?.collection !== collection.source || JSON.stringify(tested.question) !== JSON.stringify(question);

  return (
    <div class="compare stack-l">
      <div class="stack">
        <p class="prose">
          Do known pathways, or your own sets of genes, shift as a whole? A set pools weak evidence, so it can
          often be placed in a cell type where no one gene can.
        </p>
        <div class="row">
          <SelectField
            label="Gene sets"
            value={collection.name}
            onChange={(collection) => edit({ collection })}
            choices={collections.map(({ name }) => ({ value: name, label: name }))}
          />
        </div>
        <OwnSets />
        <div class="row">
          <button
            type="button"
            class="primary"
            disabled={busy.value}
            onClick={() => testSets(collection, question)}
          >
            Test gene sets
          </button>
          <span class="muted" role="status">
            {tested && stale && !busy.value && "The settings have changed since the results below."}
          </span>
        </div>
        <Failure error={pathwayProblem.value ?? undefined} />
      </div>
      {tested && (
        <Provenance.Provider value={tested.subject}>
          <PathwayResults tested={tested} />
        </Provenance.Provider>
      )}
      {[collection.source, tested?.collection].some((source) => typeof source === "string") && <Credit />}
    </div>
  );
}

function OwnSets() {
  async function add(files: File[]) {
    await addFiles(files, { role: "gene_sets" });
    pathwayProblem.value = refused.value[0]?.message ?? null;
    if (!pathwayProblem.value) edit({ collection: files[0]?.name ?? null });
  }
  const sizeField = (label: string, key: "minSize" | "maxSize") => (
    <NumberField
      label={label}
      help="Counting only the genes that were tested."
      whole
      min={1}
      max={1_000_000}
      value={form.value[key]}
      onChange={(size) => size && edit({ [key]: size })}
    />
  );
  return (
    <Disclosure summary="Your own gene sets, and limits on size">
      <div class="columns">
        <FileDrop label="GMT file" help="On each line a name, a description and genes." onFiles={add} />
        {sizeField("Smallest set", "minSize")}
        {sizeField("Largest set", "maxSize")}
      </div>
    </Disclosure>
  );
}

const Credit = () => (
  <p class="help">
    The bundled sets are the work of MSigDB (Hallmark, CC BY 4.0), Reactome (CC0) and the Gene Ontology
    Consortium (CC BY 4.0). Sources and licences:{" "}
    <a href="data/atlas.NOTICE.txt" target="_blank" rel="noopener">
      Hallmark and Reactome
    </a>
    ;{" "}
    <a href="data/go.NOTICE.txt" target="_blank" rel="noopener">
      the Gene Ontology
    </a>
    .
  </p>
);

type Collection = { name: string; source: File | string };

const collectionsOf = (bundled: BundledSets[]): Collection[] => [
  ...filesOf("gene_sets").map(({ name, file }) => ({ name, source: file })),
  ...bundled.map(({ name, path }) => ({ name, source: path })),
];

onProjectOpened(async () => {
  const saved = asked.value;
  const collection =
    saved && collectionsOf(await compare.bundledSets()).find(({ name }) => name === saved.collection);
  if (collection) await testSets(collection, saved.question);
});

effect(() => {
  void results.value;
  asked.value = null;
});

async function fileOf({ name, source }: Collection): Promise<File> {
  if (typeof source !== "string") return source;
  const response = await fetch(source).catch(() => null);
  if (!response?.ok) throw new Error(`${name} could not be loaded; check the connection`);
  return new File([await response.blob()], name);
}

async function testSets(collection: Collection, question: PathwayQuestion) {
  const run = results.value;
  const subject = `${collection.name}; ${run?.comparisons[question.comparison]}`;
  busy.value = true;
  await attempt(async () => {
    const gmt = await fileOf(collection);
    const summary = await engine("Testing gene sets").testPathways(gmt, question);
    performance.measure("cellsift:pathways", {
      start: 0,
      duration: summary.seconds * 1000,
    });
    if (results.value !== run) return;
    keepWithResults("pathways", (again) => again.testPathways(gmt, question));
    asked.value = { collection: collection.name, question };
    openedSet.value = null;
    pathways.value = { summary, question, collection: collection.source, subject };
  }, pathwayProblem);
  busy.value = false;
}
