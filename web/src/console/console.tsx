import type { JSX } from "preact";

export function Console(): JSX.Element {
  return <div class="empty">Console</div>;
}
