import { catalogue } from "../../state/recipe";

export function Citation() {
  return (
    <section class="stack-s prose" aria-labelledby="cite-title">
      <h2 id="cite-title">How to cite</h2>
      <p class="well">
        cellsift: cell type-specific differential expression from bulk gene expression (software), version{" "}
        {catalogue.value?.version}. {location.origin + location.pathname}
      </p>
      <p class="help">
        Please also cite the methods and references that your analysis used. The methods paragraph of its
        report names them all.
      </p>
    </section>
  );
}
