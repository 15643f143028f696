import { useErrorBoundary, useLayoutEffect } from "preact/hooks";
import { Message } from "../components/Message";
import { threads } from "../engine/client";
import { count } from "../format";
import { catalogue } from "../state/recipe";
import { busy } from "../state/review";
import { lastRoutes, lastScrolls, SECTIONS, type Section, section } from "../state/route";
import { Analyse } from "./Analyse";
import { Lab } from "./lab/Lab";
import { Learn } from "./learn/Learn";
import { Manual } from "./manual/Manual";
import { StatusBar } from "./StatusBar";
import { HostNotice } from "./share/HostNotice";
import { ThemeSwitch } from "./ThemeSwitch";

const VIEWS = { analyse: Analyse, lab: Lab, learn: Learn, manual: Manual };

export function App() {
  return (
    <>
      <header class="masthead">
        <div>
          <a class="brand" href="#analyse" aria-label="cellsift">
            <img src="icon.svg" alt="" width="26" height="26" />
            <span>cellsift</span>
          </a>
          <nav aria-label="Sections">
            {Object.entries(SECTIONS).map(([name, label]) => (
              <a
                key={name}
                href={`#${lastRoutes.value[name as Section] || name}`}
                aria-current={section.value === name ? "page" : undefined}
              >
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
        software under the MIT or Apache 2.0 licence, with <a href="#manual/NOTICE">data</a> and{" "}
        <a href="data/libraries.NOTICE.txt" target="_blank" rel="noopener">
          libraries
        </a>{" "}
        under their own terms.
      </footer>
      <StatusBar />
    </>
  );
}

function CurrentView() {
  const [error, retry] = useErrorBoundary((thrown) => console.error(thrown));
  const View = VIEWS[section.value];
  useLayoutEffect(() => scrollTo(0, lastScrolls[section.value] ?? 0), [section.value]);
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
