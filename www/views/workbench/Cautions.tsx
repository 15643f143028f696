import { Message } from "../../components/Message";
import { list } from "../../format";
import { news } from "../../state/problem";
import { forgetSetAside } from "../../state/recipe";
import { runProblem } from "../../state/results";
import { setAside } from "../../state/review";

/** What went wrong with the run, then what became of the user's choices and work. */
export function Cautions() {
  return (
    <div id="cautions" class="stack-s" aria-live="polite">
      {runProblem.value && <Message tone="error">{runProblem.value}</Message>}
      {setAside.value.length > 0 && (
        <Message tone="warning" heading="Set aside">
          <div class="row spread">
            <span>
              The study as it is now does not allow {list(setAside.value)}.{" "}
              {setAside.value.length > 1
                ? "These choices return if it does."
                : "That choice returns if it does."}
            </span>
            <button type="button" class="small" onClick={forgetSetAside}>
              Forget
            </button>
          </div>
        </Message>
      )}
      {news.value.length > 0 && (
        <Message tone="info">
          <div class="row spread">
            <span>{news.value.join(" ")}</span>
            <button type="button" class="small" onClick={() => (news.value = [])}>
              Dismiss
            </button>
          </div>
        </Message>
      )}
    </div>
  );
}
