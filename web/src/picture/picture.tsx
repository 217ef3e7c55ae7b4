import type { JSX } from "preact";

export function Picture(): JSX.Element {
  return <div class="empty">Picture</div>;
}
