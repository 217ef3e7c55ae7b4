// The audit's report on the last failover, in a line above the picture.

import type { JSX } from "preact";
import { showFrame } from "../lab/acting";
import { isSelected, select } from "../lab/selection";
import { scene } from "../lab/state";
import { time } from "../parts/format";
import { Icon } from "../parts/icon";
import "./failovers.css";

export function FailoverReport(): JSX.Element | null {
  const failovers = [...scene.failovers.value.values()];
  const shown = failovers.find(({ id }) => isSelected({ kind: "failover", id })) ?? failovers.at(-1);
  if (!shown) return null;
  const { id, title, atMs, frame, figures } = shown;
  return (
    <section class="picture-failover" aria-label="Failover report">
      {failovers.length > 1 ? (
        <select
          class="field"
          aria-label="Failover"
          value={id}
          onChange={(event) => select({ kind: "failover", id: event.currentTarget.value })}
        >
          {failovers.map((failover) => (
            <option key={failover.id} value={failover.id}>
              {failover.id}. {failover.title}
            </option>
          ))}
        </select>
      ) : (
        <b class="clip">{title}</b>
      )}
      <button type="button" class="link" title="Look at this moment" onClick={() => showFrame(frame)}>
        at {time(atMs, 1)}
      </button>
      <ul>
        {figures.map(({ name, value, meaning, tone }) => (
          <li key={name} class={`tone-${tone}`} title={meaning}>
            {(tone === "warning" || tone === "bad") && <Icon name={tone} />}
            <b>{value}</b> {name}
          </li>
        ))}
      </ul>
      <button type="button" class="link" onClick={() => select({ kind: "failover", id })}>
        Report
      </button>
    </section>
  );
}
