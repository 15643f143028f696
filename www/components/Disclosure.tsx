import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

type Props = { summary: string; initiallyOpen?: boolean; children: ComponentChildren };

/** Content that is folded away, and costs nothing until it is opened. */
export function Disclosure({ summary, initiallyOpen = false, children }: Props) {
  const [open, setOpen] = useState(initiallyOpen);
  return (
    <details open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{summary}</summary>
      {open && <div class="stack">{children}</div>}
    </details>
  );
}
