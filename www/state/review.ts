/** What the files and the recipe amount to, kept up to date as either changes. */
import { batch, computed, effect, signal } from "@preact/signals";
import { colourCellTypes } from "../charts/palette";
import type { GroupOf } from "../charts/proportions";
import { Cancelled, engine } from "../engine/client";
import type { Review } from "../generated/Review";
import type { Settled } from "../generated/Settled";
import { changing, files } from "./files";
import { messageOf } from "./problem";
import { chosen, editing, recipe } from "./recipe";

export const review = signal<Review | null>(null);
/** The choices that name something which the loaded files lack, each as a phrase. */
export const setAside = signal<string[]>([]);
/** Why there is no up-to-date review, if it was cancelled or the worker failed. */
export const interruption = signal<string | null>(null);
const wanted = signal(0);
const answered = signal(0);

/** Whether what is shown is about to change. */
export const busy = computed(() => changing.value + editing.value > 0 || wanted.value !== answered.value);
export const settled = computed(() => !busy.value && !interruption.value);

export const reviewAgain = () => {
  wanted.value = wanted.peek() + 1;
  if (wanted.peek() === answered.peek() + 1) void catchUp();
};

/** Only the newest state is asked about, however many changes were made meanwhile. */
async function catchUp() {
  while (answered.peek() < wanted.peek()) {
    const [question, current] = [wanted.peek(), chosen.peek()];
    let [answer, failure]: [[Settled, Review] | null, string | null] = [null, null];
    try {
      if (current && changing.peek() + editing.peek() === 0)
        answer = await engine("Checking the study").review(current);
    } catch (error) {
      failure = error instanceof Cancelled ? "The study check was cancelled." : messageOf(error);
    }
    if (question !== wanted.peek()) continue;
    batch(() => {
      if (answer) show(...answer);
      else if (failure) recipe.value = current;
      interruption.value = failure;
      answered.value = question;
    });
    return;
  }
}

function show(allowed: Settled, answer: Review) {
  if (JSON.stringify(allowed.recipe) !== JSON.stringify(recipe.peek())) recipe.value = allowed.recipe;
  const { original = [], proportions } = answer.cell_types ?? {};
  colourCellTypes([...original, ...(proportions?.columns ?? [])]);
  setAside.value = allowed.set_aside;
  review.value = answer;
}

effect(() => {
  void [chosen.value, editing.value, files.value, changing.value];
  reviewAgain();
});

/** Waits until every edit and file has arrived, and been reviewed. */
export async function whenReviewed() {
  while (busy.peek()) {
    let stop = () => {};
    await new Promise<void>((idle) => {
      stop = effect(() => void (busy.value || idle()));
    });
    stop();
  }
}

/** Each sample's level of the compared column; empty if that holds numbers. */
export const groupOf = computed<GroupOf>(() => {
  const { data, group, study } = review.value ?? {};
  const column = data?.columns.find(({ name, column_type }) => name === group && column_type === "groups");
  const pairs = (data?.samples ?? []).flatMap((sample, index) => {
    const level = column?.values[index];
    return level ? [[sample, level] as const] : [];
  });
  // The reference comes first, so that it has the same colour in every figure.
  return new Map(
    pairs.toSorted((a, b) => Number(b[1] === study?.reference) - Number(a[1] === study?.reference)),
  );
});
