import { useLayoutEffect, useRef } from "preact/hooks";
import { Failure } from "../../components/Failure";
import { useQuery } from "../../engine/useQuery";
import { route } from "../../state/route";
import "./manual.css";

const CONTENTS = {
  "docs/page": "Using the page",
  "docs/inputs": "Input files",
  "docs/proportions": "Cell types",
  "docs/results": "Results",
  "docs/pathways": "Pathways",
  "docs/methods/README": "Which method?",
  "docs/agreement": "Agreement and checks",
  "docs/sharing": "Sharing",
  "docs/lab": "Lab",
  "docs/command-line": "Command line",
  README: "About cellsift",
  CHANGELOG: "Changes",
  NOTICE: "Credits",
};

async function load(page: string): Promise<string> {
  // The text goes into the page as it is, so a link must not be able to name a file outside the manual.
  const response = /^[\w/-]+$/.test(page) ? await fetch(`manual/${page}.html`).catch(() => null) : null;
  if (!response?.ok) throw new Error("this page of the manual could not be loaded");
  return response.text();
}

/** `#manual/PAGE?HEADING` shows one of the pages that `manual.mjs` wrote. */
export function Manual() {
  const [path = "", heading] = route.value.split("?");
  const page = path.slice("manual/".length) || "docs/page";
  const { value: html = "", error } = useQuery(() => load(page), [page]);
  const article = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    if (article.current) article.current.innerHTML = html;
    if (heading) document.getElementById(`at-${heading}`)?.scrollIntoView();
    else scrollTo(0, 0);
  }, [html, heading]);
  return (
    <div class="manual">
      <nav aria-label="Manual">
        {Object.entries(CONTENTS).map(([name, title]) => (
          <a key={name} href={`#manual/${name}`} aria-current={name === page ? "page" : undefined}>
            {title}
          </a>
        ))}
      </nav>
      {error ? <Failure error={error} /> : <article ref={article} class="card stack" />}
    </div>
  );
}
