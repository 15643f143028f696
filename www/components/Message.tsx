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

/** More notes or cautions than these are folded away. */
const [OPEN_NOTES, OPEN_CAUTIONS] = [3, 2];

const listed = (items: ComponentChildren[], look = "notices") => (
  <ul class={look}>
    {items.map((item, at) => (
      <li key={at}>{item}</li>
    ))}
  </ul>
);

/** Any number of cautions as one message. */
export function Cautions({ texts }: { texts: string[] }) {
  if (texts.length === 0) return null;
  const [first, rest] = [texts.slice(0, OPEN_CAUTIONS), texts.slice(OPEN_CAUTIONS)];
  return (
    <Message tone="warning">
      {first.length > 1 ? listed(first) : first[0]}
      {rest.length > 0 && (
        <details>
          <summary>{rest.length} more</summary>
          {listed(rest)}
        </details>
      )}
    </Message>
  );
}

/** Cautions come first, as one; then what was adjusted, and then what was found. */
export function Notices({ notices }: { notices: Notice[] }) {
  if (notices.length === 0) return null;
  const of = (wanted: Notice["level"]) =>
    notices.filter(({ level }) => level === wanted).map(({ text }) => text);
  const plain = [
    ...of("repair").map((text) => [<strong key="lead">Adjusted: </strong>, text]),
    ...of("info"),
  ];
  return (
    <div class="stack-s">
      <Cautions texts={of("warning")} />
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
