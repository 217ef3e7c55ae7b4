import type { JSX } from "preact";
import type { Badge } from "../protocol";
import { Icon } from "./icon";

/** A state in words, with a shape as well as a colour. */
export function BadgeChip({ badge }: { badge: Badge }): JSX.Element {
  return (
    <span class={`badge tone-${badge.tone}`} title={badge.meaning}>
      {badge.tone !== "plain" && <Icon name={badge.tone} />}
      {badge.label}
    </span>
  );
}
