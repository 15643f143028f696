import { useErrorBoundary } from "preact/hooks";
import { Message } from "../components/Message";
import { threads } from "../engine/client";
import { count } from "../format";
import { catalogue } from "../state/recipe";
import { busy } from "../state/review";
import { SECTIONS, section } from "../state/route";
import { Analyse } from "./Analyse";
import { Lab } from "./lab/Lab";
import { Learn } from "./learn/Learn";
import { StatusBar } from "./StatusBar";
import { HostNotice } from "./share/HostNotice";
import { ThemeSwitch } from "./ThemeSwitch";

const VIEWS = { analyse: Analyse, lab: Lab, learn: Learn };

export function App() {
  return (
    <>
      <header class="masthead">
        <div>
          <a class="brand" href="#analyse">
            <img src="icon.svg" alt="" width="26" height="26" />
            cellsift
          </a>
          <nav aria-label="Sections">
            {Object.entries(SECTIONS).map(([name, label]) => (
              <a key={name} href={`#${name}`} aria-current={section.value === name ? "page" : undefined}>
                {label}
              </a>
            ))}
          </nav>
          <ThemeSwitch />
        </div>
      </header>
      <main class="stack" aria-busy={busy.value}>
        <HostNotice />
        <CurrentView />
      </main>
      <footer class="help">
        cellsift {catalogue.value?.version}
        {threads.value !== null && `, running in this tab on ${count(threads.value, "thread")}`}. Free
        software under the MIT or Apache 2.0 licence.
      </footer>
      <StatusBar />
    </>
  );
}

function CurrentView() {
  const [error, retry] = useErrorBoundary((thrown) => console.error(thrown));
  const View = VIEWS[section.value];
  if (!error) return <View />;
  return (
    <Message tone="error">
      <div class="row spread">
        This view could not be drawn ({String(error)}). Your files and settings are still loaded.
        <button type="button" onClick={retry}>
          Try again
        </button>
      </div>
    </Message>
  );
}
