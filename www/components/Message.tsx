import type { ComponentChildren } from "preact";
import type { Notice } from "../generated/Notice";

const HEADINGS = { info: "Note", good: "Ready", warning: "Caution", error: "Problem" };

type Props = { tone: keyof typeof HEADINGS; heading?: string; children: ComponentChildren };

/** The heading says in words what the colour says. */
export function Message({ tone, heading = HEADINGS[tone], children }: Props) {
  return (
    <div class={`message ${tone}`} role={tone === "error" ? "alert" : undefined}>
      <strong>{heading}</strong>
      <div class="stack-s">{children}</div>
    </div>
  );
}

/** Warnings stand out; what was found or repaired is a plain list. */
export function Notices({ notices }: { notices: Notice[] }) {
  if (notices.length === 0) return null;
  const plain = notices.filter(({ level }) => level !== "warning");
  return (
    <div class="stack-s">
      {notices
        .filter(({ level }) => level === "warning")
        .map(({ text }) => (
          <Message key={text} tone="warning">
            {text}
          </Message>
        ))}
      {plain.length > 0 && (
        <ul class="notices help">
          {plain.map(({ level, text }) => (
            <li key={text}>
              {level === "repair" && <strong>Adjusted: </strong>}
              {text}
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}
