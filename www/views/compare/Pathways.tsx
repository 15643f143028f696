import { effect, signal } from "@preact/signals";
import { Provenance } from "../../charts/Figure";
import { Disclosure } from "../../components/Disclosure";
import { Failure } from "../../components/Failure";
import { FileDrop } from "../../components/FileDrop";
import { type Choice, NumberField, SelectField } from "../../components/fields";
import { engine } from "../../engine/client";
import { useQuery } from "../../engine/useQuery";
import type { BundledSets } from "../../generated/BundledSets";
import type { FitFacts } from "../../generated/FitFacts";
import type { PathwayQuestion } from "../../generated/PathwayQuestion";
import type { PathwayTest } from "../../generated/PathwayTest";
import { addFiles, filesOf, refused } from "../../state/files";
import { attempt } from "../../state/problem";
import { onProjectOpened } from "../../state/project";
import { methodName } from "../../state/recipe";
import { keepWithResults, results } from "../../state/results";
import { method } from "../../state/selection";
import { viewSignal } from "../../state/view";
import { PathwayResults } from "./PathwayResults";
import { CellTypeField } from "./parts";
import {
  callerName,
  compare,
  leastOf,
  openedSet,
  pathwayProblem,
  pathways,
  ruleText,
  scope,
  useFits,
} from "./state";

const TESTS: Choice<PathwayTest>[] = [
  { value: "ranking", label: "All genes, ranked (GSEA)" },
  { value: "calls", label: "Hits (over-representation)" },
  { value: "rises", label: "Hits that rise" },
  { value: "falls", label: "Hits that fall" },
];

const USUAL = {
  collection: null as string | null,
  consensus: false,
  cellType: null as string | null,
  test: "ranking" as PathwayTest,
  minSize: 15,
  maxSize: 500,
};
const form = viewSignal("pathway_form", USUAL);
/** The latest test's question, by which an opened project makes it again. */
const asked = viewSignal<{ collection: string; question: PathwayQuestion; methods: number } | null>(
  "pathways",
  null,
);
const edit = (change: Partial<typeof USUAL>) => (form.value = { ...form.value, ...change });
const busy = signal(false);

export function Pathways() {
  const fits = useFits();
  const { value: bundled } = useQuery(() => compare.bundledSets(), []);
  return fits && bundled ? <PathwayForm fits={fits} bundled={bundled} /> : null;
}

function PathwayForm({ fits, bundled }: { fits: FitFacts[]; bundled: BundledSets[] }) {
  const { test, minSize, maxSize, ...chosen } = form.value;
  const collections = collectionsOf(bundled);
  const collection = collections.find(({ name }) => name === chosen.collection) ?? collections[0];
  const compared = fits.filter(({ comparable }) => comparable);
  const consensus = chosen.consensus && compared.length > 1;
  const fit = consensus ? compared[0] : fits.find((fit) => fit.method === method.value);
  if (!collection || !fit) return null;

  const position = fit.cell_types.indexOf(chosen.cellType ?? "");
  const question: PathwayQuestion = {
    scope: { ...scope.value, cellType: position < 0 ? null : position, top: consensus && scope.value.top },
    method: consensus ? null : fit.method,
    least: leastOf(compared.length),
    test,
    minSize,
    maxSize,
  };
  const tested = pathways.value;
  const stale = tested?.collection !== collection.source || essence(tested.question) !== essence(question);

  return (
    <div class="compare stack-l">
      <div class="stack">
        <p class="prose">Do the changed genes belong to known pathways, or to your own sets of genes?</p>
        <div class="row">
          <SelectField
            label="Gene sets"
            value={collection.name}
            onChange={(collection) => edit({ collection })}
            choices={collections.map(({ name }) => ({ value: name, label: name }))}
          />
          <SelectField label="Look among" value={test} onChange={(test) => edit({ test })} choices={TESTS} />
          <CellTypeField
            names={fit.cell_types}
            value={question.scope.cellType}
            onChange={(index) => edit({ cellType: fit.cell_types[index ?? -1] ?? null })}
          />
          {compared.length > 1 && (
            <SelectField
              label="According to"
              value={consensus}
              onChange={(consensus) => edit({ consensus })}
              choices={[
                { value: false, label: methodName(method.value) },
                { value: true, label: `The consensus of ${compared.length} methods` },
              ]}
            />
          )}
        </div>
        <OwnSets />
        <div class="row">
          <button
            type="button"
            class="primary"
            disabled={busy.value}
            onClick={() => testSets(collection, question, compared.length)}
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

/** Thresholds change nothing in a test of the whole ranking. */
function essence({ scope, least, ...question }: PathwayQuestion) {
  const calls = question.test !== "ranking" && [scope.thresholds, scope.top, question.method ?? least];
  return JSON.stringify([question, scope.comparison, scope.cellType, calls]);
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
    The bundled sets are the work of the Gene Ontology Consortium (release 2022-07-01, CC BY 4.0), by way of
    Bioconductor's GO.db and org.Hs.eg.db.{" "}
    <a href="data/go.NOTICE.txt" target="_blank" rel="noopener">
      Sources and licences
    </a>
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
  if (collection) await testSets(collection, saved.question, saved.methods);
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

async function testSets(collection: Collection, question: PathwayQuestion, methods: number) {
  const [run, ranking] = [results.value, question.test === "ranking"];
  const judges = question.method
    ? callerName(question.method, ranking)
    : `the consensus of ${methods} methods`;
  const votes = question.method ? "" : `, called by at least ${question.least}`;
  const genes = TESTS.find(({ value }) => value === question.test)?.label;
  const subject = `${collection.name}; ${run?.comparisons[question.scope.comparison]}. ${genes}, according to ${judges}${ranking ? "" : `${votes} ${ruleText(question.scope)}`}`;
  busy.value = true;
  await attempt(async () => {
    const gmt = await fileOf(collection);
    const summary = await engine("Testing gene sets").testPathways(gmt, question);
    performance.measure(`cellsift:${ranking ? "gsea" : "ora"}`, {
      start: 0,
      duration: summary.seconds * 1000,
    });
    if (results.value !== run) return;
    keepWithResults("pathways", (again) => again.testPathways(gmt, question));
    asked.value = { collection: collection.name, question, methods };
    openedSet.value = summary.plotted[0] ?? null;
    pathways.value = { summary, question, collection: collection.source, subject };
  }, pathwayProblem);
  busy.value = false;
}
