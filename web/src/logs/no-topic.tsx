import type { JSX } from "preact";
import { act } from "../lab/acting";
import { run } from "../lab/state";

const ACTIONS = ["create topic orders", "send 5 records to orders"];

export function NoTopic(): JSX.Element {
  return (
    <div class="empty">
      <p>There is no topic at this time. A topic's records appear here, on each of its replicas.</p>
      {!run.value?.isGuided && (
        <button type="button" class="button" title={ACTIONS.join(", then ")} onClick={() => void act(...ACTIONS)}>
          Create a topic with five records
        </button>
      )}
    </div>
  );
}
