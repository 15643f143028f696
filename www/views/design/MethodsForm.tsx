import { Disclosure } from "../../components/Disclosure";
import { CheckField } from "../../components/fields";
import { OptionsForm } from "../../components/OptionsForm";
import type { Method } from "../../generated/Method";
import type { MethodEntry } from "../../generated/MethodEntry";
import type { StudyReview } from "../../generated/StudyReview";
import { catalogue, edit, methodEntry, recipe } from "../../state/recipe";

export function MethodsForm({ study }: { study: StudyReview | null }) {
  const [current, entries] = [recipe.value, catalogue.value?.methods];
  if (!current || !entries) return null;
  const recommended = study?.suitable[0] ?? entries[0]?.id;
  const chosen = entries
    .map(({ id }) => id)
    .filter((id) => (current.methods.length > 0 ? current.methods.includes(id) : id === recommended));
  const obstacles = new Map(study?.suitable.length ? study.unsuitable : []);
  const choose = (method: Method, on: boolean) =>
    edit(() => ({
      methods: entries.map(({ id }) => id).filter((id) => (id === method ? on : chosen.includes(id))),
    }));

  const describe = (method: Method) =>
    obstacles.get(method) ??
    `${method === recommended ? "Recommended for this study. " : ""}${methodEntry(method)?.summary}`;

  return (
    <>
      <fieldset class="stack-s">
        <legend>Methods</legend>
        <div class="row methods">
          {entries.map(({ id, name }) => (
            <div key={id} class="method" title={describe(id)}>
              <CheckField
                label={name}
                value={chosen.includes(id)}
                disabled={obstacles.has(id) && !chosen.includes(id)}
                onChange={(on) => choose(id, on)}
              />
            </div>
          ))}
        </div>
        <Descriptions entries={entries.filter(({ id }) => chosen.includes(id))} describe={describe} />
        <Disclosure summary="The other methods, and why some cannot be used">
          <Descriptions entries={entries.filter(({ id }) => !chosen.includes(id))} describe={describe} />
        </Disclosure>
      </fieldset>
      <CheckField
        label="As published"
        help="Reproduces the authors’ R packages, faults included, with no filter or normalisation. For comparing with the literature, not for new findings. It resets the options below."
        value={current.as_published}
        onChange={(as_published) => edit(() => ({ as_published }))}
      />
      <div class="stack-s">
        {entries
          .filter(({ id, fields }) => chosen.includes(id) && fields.length > 0)
          .map((entry) => (
            <MethodOptions key={entry.id} entry={entry} />
          ))}
      </div>
    </>
  );
}

function Descriptions({
  entries,
  describe,
}: {
  entries: MethodEntry[];
  describe: (method: Method) => string;
}) {
  return (
    <dl class="method-descriptions help">
      {entries.map(({ id, name }) => (
        <div key={id}>
          <dt>{name}</dt>
          <dd>{describe(id)}</dd>
        </div>
      ))}
    </dl>
  );
}

function MethodOptions({ entry: { id, name, fields, citation } }: { entry: MethodEntry }) {
  return (
    <Disclosure summary={`${name} options`}>
      <div class="well stack">
        <OptionsForm
          fields={fields}
          values={recipe.value?.options[id] ?? {}}
          columns={recipe.value?.design.covariates.map(({ column }) => column)}
          onChange={(values) => edit(({ options }) => ({ options: { ...options, [id]: values } }))}
        />
        <p class="help">{citation}</p>
      </div>
    </Disclosure>
  );
}
