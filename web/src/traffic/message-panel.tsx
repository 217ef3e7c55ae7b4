import type { JSX } from "preact";

export function MessagePanel(_: { number: number }): JSX.Element {
  return <div class="empty">MessagePanel</div>;
}
