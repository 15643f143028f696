import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { attempt } from "../../state/problem";

type Props = { onSave: () => Promise<unknown>; primary?: boolean; children: ComponentChildren };

/** Ignores further presses while it works. It is never disabled, which would take the keyboard's focus away. */
export function SaveButton({ onSave, primary, children }: Props) {
  const [busy, setBusy] = useState(false);
  async function save() {
    if (busy) return;
    setBusy(true);
    await attempt(onSave);
    setBusy(false);
  }
  return (
    <button type="button" class={primary ? "primary" : undefined} aria-busy={busy} onClick={save}>
      {children}
    </button>
  );
}
