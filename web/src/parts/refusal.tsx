import type { JSX } from "preact";
import { Icon } from "./icon";

/** Why the lab has refused something, if it has. */
export function Refusal({ reason }: { reason: string | undefined }): JSX.Element | null {
  if (reason === undefined) return null;
  return (
    <p class="refusal tone-bad" role="alert">
      <Icon name="bad" />
      <span>{reason}</span>
    </p>
  );
}
