import type { JSX } from "preact";
import type { RecordPlace } from "../protocol";

export function RecordPanel(_: { place: RecordPlace }): JSX.Element {
  return <div class="empty">RecordPanel</div>;
}
