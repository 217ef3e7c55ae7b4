import type { JSX } from "preact";
import { clusters } from "../lab/names";
import { scene } from "../lab/state";
import { classes, count, time } from "../parts/format";
import { Icon } from "../parts/icon";
import type { Total } from "../protocol";

/** Where there is no room for all, the row wraps out of sight, so those that are amiss come before the rest. */
export function Totals(): JSX.Element {
  const isAmiss = (tone: string): boolean => tone === "bad" || tone === "warning";
  // Two clusters have more headlines, which would fill a narrow row by themselves.
  const amiss = clusters.value.length > 0 ? 3 : 1;
  const urgency = (total: Total): number => Math.max(total.isHeadline ? 2 : 0, isAmiss(total.tone) ? amiss : 0);
  const totals = [...scene.totals.value.values()]
    .filter((total) => total.isHeadline || total.count > 0)
    .sort((a, b) => urgency(b) - urgency(a) || a.rank - b.rank);
  return (
    <ul class="shell-totals" aria-label="The audit's totals">
      {totals.map((total) => (
        <li
          key={total.id}
          class={classes(`tone-${total.tone}`, isAmiss(total.tone) && "amiss")}
          title={total.meaning + (total.countedMs === null ? "" : ` Counted at ${time(total.countedMs, 1)}.`)}
        >
          <strong>
            {isAmiss(total.tone) && <Icon name={total.tone} />}
            {count(total.count)}
          </strong>{" "}
          <span>{total.id}</span>
        </li>
      ))}
    </ul>
  );
}
