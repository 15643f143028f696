/** What only the user can settle about how the files fit together, and what they have settled. */
import { Disclosure } from "../../components/Disclosure";
import { named, Select } from "../../components/fields";
import { Message } from "../../components/Message";
import { ScrollTable } from "../../components/ScrollTable";
import { count, list } from "../../format";
import type { FileQuestion } from "../../generated/FileQuestion";
import type { Unpaired } from "../../generated/Unpaired";
import { editData, recipe } from "../../state/recipe";
import { review } from "../../state/review";

export function Matching() {
  const { questions = [], data } = review.value ?? {};
  const settings = recipe.value?.data;
  if (!settings) return null;
  const { id_columns, proportions_method, paired_samples } = settings;
  const pairs = [...new Map([...(data?.matched ?? []), ...Object.entries(paired_samples)])];
  return (
    <>
      {questions.map((question) => (
        <Question key={question.kind + question.file} question={question} />
      ))}
      {id_columns.length > 0 && (
        <Answer text={`Ids are taken from ${list(id_columns)}.`} undo={() => editData({ id_columns: [] })} />
      )}
      {proportions_method && (
        <Answer
          text={`The estimates of ${proportions_method} are used.`}
          undo={() => editData({ proportions_method: null })}
        />
      )}
      {pairs.length > 0 && (
        <Disclosure summary={`${count(pairs.length, "name")} matched to a sample of another id`}>
          <ScrollTable label="Matched names" head={[<th key="name">Name</th>, <th key="id">Sample</th>]}>
            {pairs.map(([name, id]) => (
              <tr key={name}>
                <td>{name}</td>
                <td>
                  {id}{" "}
                  {Object.hasOwn(paired_samples, name) && (
                    <button
                      type="button"
                      class="small quiet"
                      aria-label={`Unpair ${name}`}
                      onClick={() => unpair(name)}
                    >
                      Unpair
                    </button>
                  )}
                </td>
              </tr>
            ))}
          </ScrollTable>
        </Disclosure>
      )}
    </>
  );
}

const paired = () => Object.entries(recipe.value?.data.paired_samples ?? {});
const pair = (pairs: [string, string][]) =>
  editData({ paired_samples: Object.fromEntries([...paired(), ...pairs]) });
const unpair = (name: string) =>
  editData({ paired_samples: Object.fromEntries(paired().filter(([other]) => other !== name)) });

function Answer({ text, undo }: { text: string; undo: () => void }) {
  return (
    <p class="help">
      {text}{" "}
      <button type="button" class="small quiet" onClick={undo}>
        Choose again
      </button>
    </p>
  );
}

function Question({ question }: { question: FileQuestion }) {
  if (question.kind === "pairs") return <Pairing {...question} />;
  const { kind, file, choices } = question;
  const choose = (choice: string) =>
    editData(
      kind === "method"
        ? { proportions_method: choice }
        : { id_columns: [...(recipe.value?.data.id_columns ?? []), choice] },
    );
  return (
    <Message tone="warning" heading="Question">
      <p>
        {kind === "method"
          ? `${file} stacks the estimates of ${choices.length} methods. Which should be used? Choose one that gives fractions, not scores.`
          : choices.length > 1
            ? `These columns all match the samples, but pair them differently with the rows of ${file}. Which holds the ids?`
            : `Only the row numbers of ${file} match the samples. If they are the ids, say so; if not, use the same ids in all files.`}
      </p>
      <div class="row">
        {choices.map((choice) => (
          <button key={choice} type="button" onClick={() => choose(choice)}>
            Use {choice}
          </button>
        ))}
      </div>
    </Message>
  );
}

/** A menu for each of hundreds of names would hold hundreds of ids; the next rows follow as these are paired. */
const SHOWN = 40;

function Pairing({ file, names, other, ids }: Unpaired) {
  const choices = [{ value: "", label: "Not paired" }, ...named(ids)];
  return (
    <Message tone="warning" heading="Question">
      <p>
        {count(names.length, "name")} in {file} and {count(ids.length, "sample")} of {other} found no partner.
        Pair those that are the same sample.
      </p>
      <div class="sample-table">
        <ScrollTable
          label={`Unmatched names of ${file}`}
          head={[<th key="name">In {file}</th>, <th key="id">Is the sample</th>]}
        >
          {names.slice(0, SHOWN).map((name) => (
            <tr key={name}>
              <td>{name}</td>
              <td>
                <Select
                  aria-label={`Sample for ${name}`}
                  value={paired().find(([own]) => own === name)?.[1] ?? ""}
                  choices={choices}
                  onChange={(id) => (id ? pair([[name, id]]) : unpair(name))}
                />
              </td>
            </tr>
          ))}
        </ScrollTable>
      </div>
      {names.length === ids.length && names.length > 1 && (
        <div class="row">
          <button type="button" onClick={() => pair(names.map((name, row) => [name, ids[row] ?? ""]))}>
            Pair them in order
          </button>
          <span class="help">
            {names[0]} with {ids[0]}, {names[1]} with {ids[1]}, and so on. Only if you know that both have one
            order.
          </span>
        </div>
      )}
    </Message>
  );
}
