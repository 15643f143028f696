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

/** More notes than this are folded away. */
const OPEN_NOTES = 3;

/** Cautions come first, as one; then what was adjusted, and then what was found. */
export function Notices({ notices }: { notices: Notice[] }) {
  if (notices.length === 0) return null;
  const of = (wanted: Notice["level"]) => notices.filter(({ level }) => level === wanted);
  const [warnings, plain] = [of("warning"), [...of("repair"), ...of("info")]];
  const listed = (some: Notice[], look: string) => (
    <ul class={look}>
      {some.map(({ level, text }) => (
        <li key={text}>
          {level === "repair" && <strong>Adjusted: </strong>}
          {text}
        </li>
      ))}
    </ul>
  );
  return (
    <div class="stack-s">
      {warnings.length > 0 && (
        <Message tone="warning">
          {warnings.length > 1 ? listed(warnings, "notices") : warnings[0]?.text}
        </Message>
      )}
      {plain.length > OPEN_NOTES ? (
        <details>
          <summary class="help">{plain.length} notes on what was found and adjusted</summary>
          {listed(plain, "notices help")}
        </details>
      ) : (
        plain.length > 0 && listed(plain, "notices help")
      )}
    </div>
  );
}
