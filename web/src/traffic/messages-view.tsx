import type { JSX } from "preact";

export function MessagesView(): JSX.Element {
  return <div class="empty">MessagesView</div>;
}
