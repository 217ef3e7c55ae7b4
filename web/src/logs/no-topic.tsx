import type { JSX } from "preact";
import { act } from "../lab/acting";
import { regionNames } from "../lab/names";
import { run, scene } from "../lab/state";

export function NoTopic(): JSX.Element {
  // Where each region owns a prefix, only a topic that has one is mirrored.
  const topic = `${scene.regions.value.get(regionNames.value[0]?.id ?? "")?.prefix ?? ""}orders`;
  const actions = [`create topic ${topic}`, `send 5 records to ${topic}`];
  return (
    <div class="empty">
      <p>There is no topic at this time. A topic's records appear here, on each of its replicas.</p>
      {!run.value?.isGuided && (
        <button type="button" class="button" title={actions.join(", then ")} onClick={() => void act(...actions)}>
          Create a topic with five records
        </button>
      )}
    </div>
  );
}
