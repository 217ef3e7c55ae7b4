import type { JSX } from "preact";

export function WhyPanel(): JSX.Element {
  return <div class="empty">WhyPanel</div>;
}
