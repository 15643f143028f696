import { Message } from "../../components/Message";
import { engine } from "../../engine/client";
import { useQuery } from "../../engine/useQuery";
import type { Finding } from "../../generated/Finding";
import type { Remedy } from "../../generated/Remedy";
import { sentence } from "../../state/problem";
import { applyRemedy } from "../../state/recipe";

/** The study check: what stands in the way, each with its remedies. */
export function Findings({ findings, ready }: { findings: Finding[]; ready: boolean }) {
  if (findings.length === 0)
    return ready ? <Message tone="good">The study check found nothing in the way.</Message> : null;
  return (
    <div id="findings" class="stack-s">
      {findings.map(({ severity, text, remedies }) => (
        <Message key={text} tone={severity === "blocks" ? "error" : "warning"}>
          <p>{sentence(text)}</p>
          {remedies.length > 0 && <Remedies key={JSON.stringify(remedies)} remedies={remedies} />}
        </Message>
      ))}
    </div>
  );
}

function Remedies({ remedies }: { remedies: Remedy[] }) {
  const { value: labels } = useQuery(() => engine().remedyLabels(remedies), []);
  return (
    <div class="row">
      {labels &&
        remedies.map((remedy, index) => (
          <button key={labels[index]} type="button" class="small" onClick={() => applyRemedy(remedy)}>
            {labels[index]}
          </button>
        ))}
    </div>
  );
}
