import type { JSX } from "preact";

export function ChartsView(): JSX.Element {
  return <div class="empty">ChartsView</div>;
}
