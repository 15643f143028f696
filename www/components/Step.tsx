import type { ComponentChildren } from "preact";

type Props = {
  id: string;
  number: number;
  title: string;
  done: boolean;
  waiting?: string | false;
  children: ComponentChildren;
};

/** One step of the analysis. While `waiting` says what it lacks, its content is not shown. */
export function Step({ id, number, title, done, waiting, children }: Props) {
  return (
    <section class="card stack" id={id} aria-labelledby={`${id}-title`}>
      <h2 class="step-title" id={`${id}-title`}>
        <span class={done ? "step-number done" : "step-number"}>{number}</span>
        {title}
      </h2>
      {waiting ? <p class="muted">{waiting}</p> : children}
    </section>
  );
}
