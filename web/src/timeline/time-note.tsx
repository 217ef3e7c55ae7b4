import { useComputed } from "@preact/signals";
import type { JSX } from "preact";
import { clock, isAtPresent, run } from "../lab/state";
import { BadgeChip } from "../parts/badge";
import { sentence } from "../parts/format";
import { Icon } from "../parts/icon";

/** Says when the stage does not show a present that the viewer is master of. */
export function TimeNote(): JSX.Element {
  const lock = useComputed(() => clock.value?.lock ?? null).value;
  const work = useComputed(() => {
    const { label, share } = clock.value?.work ?? {};
    return label && sentence(label) + (share == null ? "…" : `: ${Math.floor(100 * share)}%`);
  }).value;
  const isPast = !isAtPresent.value && !run.value?.isGuided;
  return (
    <div class="timeline-note" role="status">
      {work && <span class="badge tone-plain">{work}</span>}
      {isPast && !work && (
        <BadgeChip
          badge={{ label: "The past", meaning: "The cursor is behind the cluster's present.", tone: "warning" }}
        />
      )}
      {lock !== null && (
        <span class="soft timeline-lock" title={sentence(lock)}>
          <Icon name="lock" />
          <span class="clip">{sentence(lock)}</span>
        </span>
      )}
    </div>
  );
}
