import { useErrorBoundary, useLayoutEffect } from "preact/hooks";
import { Failure } from "../components/Failure";
import { Message } from "../components/Message";
import { threads } from "../engine/client";
import { useQuery } from "../engine/useQuery";
import { count } from "../format";
import { catalogue } from "../state/recipe";
import { busy } from "../state/review";
import { lastRoutes, lastScrolls, SECTIONS, type Section, section } from "../state/route";
import { Analyse } from "./Analyse";
import { StatusBar } from "./StatusBar";
import { HostNotice } from "./share/HostNotice";
import { ThemeSwitch } from "./ThemeSwitch";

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
  const name = section.value;
  const others = useQuery(async () => (name === "analyse" ? undefined : import("./sections")), [name]);
  const View = name === "analyse" ? Analyse : others.value?.VIEWS[name];
  useLayoutEffect(() => scrollTo(0, lastScrolls[name] ?? 0), [View]);
  if (!View)
    return (
      <Failure
        error={
          others.error && "This section could not be loaded. Check the connection, save your work and reload."
        }
      />
    );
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
