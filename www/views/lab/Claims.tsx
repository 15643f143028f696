import type { ClaimCheck } from "../../generated/ClaimCheck";

/** A paper's claims beside our figures. They are `settled` once the whole experiment has been repeated. */
export function Claims({ claims, settled }: { claims: ClaimCheck[]; settled: boolean }) {
  if (claims.length === 0) return null;
  return (
    <div class="stack-s">
      <h3>What the paper claims</h3>
      <ul class="claims columns-wide">
        {claims.map(({ claim, criterion, holds, tie, figures }) => (
          <li key={claim} class="well">
            <div>
              <strong>{claim}</strong>
              <span class={holds === null || tie ? "badge" : holds ? "badge holds" : "badge differs"}>
                {holds === null ? "Not measured yet" : tie ? "A tie" : holds ? "Holds" : "Differs"}
              </span>
            </div>
            <p class="help">The test: {criterion}</p>
            {figures && <p class="help">Here: {figures}.</p>}
          </li>
        ))}
      </ul>
      <p class="help">
        Claims are judged on the methods as published.
        {!settled && " Until the full experiment has finished, a close verdict can go either way."}
      </p>
    </div>
  );
}
