// Which application, task and store the Streams view shows. A choice outlasts frames that lack its object.

import { signal } from "@preact/signals";
import type { Instance, StreamTask } from "../protocol";

export const chosenApplication = signal<string | null>(null);
/** Without a task, it means the instance's global tables. */
export const chosenPlace = signal<{ instance: string; task: string | null } | null>(null);
/** By name, so that it holds from task to task. */
export const chosenStore = signal<string | null>(null);

export interface Place {
  instance: Instance;
  task: StreamTask | null;
}

export function storesAt({ instance, task }: Place): readonly string[] {
  return task ? task.stores : instance.globalStores;
}

export function placesOf(instances: readonly Instance[]): Place[] {
  return instances.flatMap((instance) => [
    ...instance.tasks.map((task) => ({ instance, task })),
    ...(instance.globalStores.length > 0 ? [{ instance, task: null }] : []),
  ]);
}

export function choose({ instance, task }: Place): void {
  chosenPlace.value = { instance: instance.id, task: task?.name ?? null };
}

/** The chosen task, followed to wherever it has moved. Otherwise the first that has something to show. */
export function shownPlace(places: readonly Place[], hasRows: (place: Place) => boolean): Place | undefined {
  const chosen = chosenPlace.value;
  const same = places.filter(({ task }) => chosen !== null && (task?.name ?? null) === chosen.task);
  const owned = places.filter(({ task }) => task !== null && task.duty !== "standby");
  return (
    same.find(({ instance }) => instance.id === chosen?.instance) ??
    same.find((place) => owned.includes(place)) ??
    same[0] ??
    owned.find(hasRows) ??
    owned.find((place) => storesAt(place).length > 0) ??
    places[0]
  );
}
