import type { JSX } from "preact";

export function LogDock(): JSX.Element {
  return <div class="empty">LogDock</div>;
}
