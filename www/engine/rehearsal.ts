/** Has the browser optimise the program while the first files are being found, which halves the first run. */
import { engine } from "./client";

const waiting = new AbortController();

function rehearse() {
  waiting.abort();
  engine()
    .rehearse()
    .catch(() => {});
}

const options = { capture: true, signal: waiting.signal };
addEventListener("dragenter", rehearse, options);
addEventListener(
  "click",
  ({ target }) => target instanceof HTMLInputElement && target.type === "file" && rehearse(),
  options,
);
