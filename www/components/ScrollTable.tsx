import type { ComponentChildren } from "preact";

type Props = { label: string; head: ComponentChildren; children: ComponentChildren };

/** A table that scrolls inside the page, by keyboard too. `head` is its header cells and `children` its rows. */
export function ScrollTable({ label, head, children }: Props) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a scrolling region must be reachable by keyboard
    <section class="scroll" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>{head}</tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </section>
  );
}
