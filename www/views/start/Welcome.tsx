import { EXAMPLES, type Example, TUBERCULOSIS } from "../../state/example";
import { attempt } from "../../state/problem";
import { OpenProject } from "../share/OpenProject";
import "./start.css";

function show({ open }: Example) {
  scrollTo(0, 0);
  void attempt(open);
}

export function Welcome() {
  return (
    <div class="hero welcome">
      <div class="stack">
        <h1>Did the mix of cells change, or the genes inside them?</h1>
        <p class="lead">
          Bring a count table and a sample sheet. cellsift finds the genes that differ between your groups,
          and whether each changed inside cells, and in which. It runs in this tab: your files never leave
          your computer.
        </p>
        <div class="row">
          <button type="button" class="primary" onClick={() => show(TUBERCULOSIS)}>
            Try an example
          </button>
          <OpenProject />
        </div>
      </div>
      <img
        src="answer.png"
        width="660"
        height="550"
        alt="The genes of a study of tuberculosis. Most differ because the mix of cells did, and a few changed inside neutrophils."
      />
    </div>
  );
}

export function Examples() {
  return (
    <section class="stack-s" aria-labelledby="examples-title">
      <h2 id="examples-title">Or open a study in one click</h2>
      <ul class="columns-wide three examples">
        {EXAMPLES.map((example) => (
          <li key={example.title} class="card">
            <button type="button" class="quiet" onClick={() => show(example)}>
              {example.title}
            </button>
            <p>{example.note}</p>
            <p class="help">{example.credit}.</p>
          </li>
        ))}
      </ul>
    </section>
  );
}
