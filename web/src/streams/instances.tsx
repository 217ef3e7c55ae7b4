// The processes of an application, and the tasks that each holds.

import type { JSX } from "preact";
import { select } from "../lab/selection";
import { scene } from "../lab/state";
import { BadgeChip } from "../parts/badge";
import { classes, count, plural } from "../parts/format";
import type { Duty, Instance, StreamTask } from "../protocol";
import { choose, type Place, placesOf } from "./choice";

export const DUTIES: Record<Duty, { label: string; meaning: string }> = {
  active: { label: "active", meaning: "It processes the records of its partitions." },
  restoring: { label: "restoring", meaning: "It replays its changelogs, and processes nothing until it is through." },
  standby: { label: "standby", meaning: "It only follows the changelogs, so that it can take over sooner." },
  orphaned: {
    label: "no owner",
    meaning: "Its instance is down. Its records wait until the group gives it to another.",
  },
};

function Progress({ task: { progress } }: { task: StreamTask }): JSX.Element {
  if (progress === null) return <progress aria-label="Restored" />;
  return <progress aria-label="Restored" value={progress[0]} max={Math.max(1, progress[1])} />;
}

function TaskButton({ place, isShown }: { place: Place; isShown: boolean }): JSX.Element {
  const { task } = place;
  const [done, all] = task?.progress ?? [0, 0];
  return (
    <button
      type="button"
      class={`streams-task is-${task?.duty ?? "global"}`}
      aria-pressed={isShown}
      title={task ? DUTIES[task.duty].meaning : "Every instance has a whole copy of each global table."}
      onClick={() => choose(place)}
    >
      <strong>{task?.name ?? "global"}</strong> {task ? DUTIES[task.duty].label : "tables"}
      {task?.duty === "restoring" && all > 0 && ` ${Math.floor((100 * done) / all)}%`}
      {task?.duty === "restoring" && <Progress task={task} />}
    </button>
  );
}

function InstanceCard({ instance, shown }: { instance: Instance; shown: Place | undefined }): JSX.Element {
  const client = scene.clients.value.get(instance.id);
  const places = placesOf([instance]);
  const { processed } = instance.counts;
  return (
    <li class={classes("streams-instance", client && `is-${client.life}`)}>
      <div>
        <button type="button" class="link clip" onClick={() => select({ kind: "client", id: instance.id })}>
          {client?.name ?? instance.id}
        </button>{" "}
        <BadgeChip badge={instance.state} />{" "}
        <span
          class="streams-figures soft clip"
          title={`It has replayed ${plural(instance.restored, "changelog record")} for active tasks.`}
        >
          {count(processed)} processed{instance.restored > 0 && `, ${count(instance.restored)} restored`}
        </span>
      </div>{" "}
      <div class="buttons">
        {places.map((place) => (
          <TaskButton
            key={place.task?.name ?? ""}
            place={place}
            isShown={shown?.instance === instance && shown.task === place.task}
          />
        ))}
        {places.length === 0 && <span class="soft">No tasks</span>}
      </div>
    </li>
  );
}

export function Instances(props: { instances: readonly Instance[]; shown: Place | undefined }): JSX.Element {
  return (
    <section class="streams-instances">
      <h2 class="label">Instances and their tasks</h2>
      <ul aria-label="Instances">
        {props.instances.map((instance) => (
          <InstanceCard key={instance.id} instance={instance} shown={props.shown} />
        ))}
      </ul>
    </section>
  );
}
