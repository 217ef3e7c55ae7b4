import type { JSX } from "preact";
import type { Fact } from "../protocol";

export function Facts({ facts }: { facts: readonly Fact[] }): JSX.Element {
  return (
    <dl class="facts">
      {facts.map((fact, place) => (
        <div key={place}>
          <dt title={fact.meaning ?? undefined}>{fact.name}</dt>
          <dd>{fact.value}</dd>
        </div>
      ))}
    </dl>
  );
}
