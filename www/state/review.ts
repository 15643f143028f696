/** What the files and the recipe amount to, kept up to date as either changes. */
import { batch, computed, effect, signal } from "@preact/signals";
import type { GroupOf } from "../charts/proportions";
import type { SessionApi } from "../engine/api";
import { Cancelled, engine } from "../engine/client";
import type { Review } from "../generated/Review";
import { changing, files } from "./files";
import { sentence } from "./problem";
import { recipe } from "./recipe";

export const review = signal<Review | null>(null);
/** Why there is no up-to-date review, if it was cancelled or the worker failed. */
export const interruption = signal<string | null>(null);
const wanted = signal(0);
const answered = signal(0);

/** Whether what is shown is about to change. */
export const busy = computed(() => changing.value > 0 || wanted.value !== answered.value);
export const settled = computed(() => !busy.value && !interruption.value);

export const reviewAgain = () => {
  wanted.value = wanted.peek() + 1;
  if (wanted.peek() === answered.peek() + 1) void catchUp();
};

/** Only the newest state is asked about, however many changes were made meanwhile. */
async function catchUp() {
  while (answered.peek() < wanted.peek()) {
    const [question, current] = [wanted.peek(), recipe.peek()];
    let [answer, failure]: [Review | null, string | null] = [null, null];
    try {
      if (current && changing.peek() === 0)
        answer = await engine<SessionApi>("Checking the study").review(current);
    } catch (error) {
      failure =
        error instanceof Cancelled
          ? "The study check was cancelled."
          : sentence(error instanceof Error ? error.message : String(error));
    }
    if (question !== wanted.peek()) continue;
    batch(() => {
      if (answer) review.value = answer;
      interruption.value = failure;
      answered.value = question;
    });
    return;
  }
}

effect(() => {
  void [recipe.value, files.value, changing.value];
  reviewAgain();
});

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
