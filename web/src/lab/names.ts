// What things are called. With two clusters, the id of a topic, partition, group, transaction or application begins
// with its cluster, as in `west/orders-0`.

import { computed } from "@preact/signals";
import { steady } from "../parts/steady";
import type { Partition, Subject } from "../protocol";
import { scene } from "./state";

export interface RegionName {
  id: string;
  cluster: string | null;
}

/** In their order. A lab of one region has none. */
export const regionNames = steady((): RegionName[] =>
  [...scene.regions.value.values()].sort((a, b) => a.rank - b.rank).map(({ id, cluster }) => ({ id, cluster })),
);

/** A lab of one cluster has none. */
export const clusters = steady(() => regionNames.value.flatMap(({ cluster }) => cluster ?? []));

export function clusterOf(id: string): string | undefined {
  return clusters.value.find((cluster) => id.startsWith(`${cluster}/`));
}

/** For where the cluster goes without saying. */
export function nameOf(id: string): string {
  const cluster = clusterOf(id);
  return cluster === undefined ? id : id.slice(cluster.length + 1);
}

/** As in an action: `orders-0 in west`. */
export function fullNameOf(id: string): string {
  const cluster = clusterOf(id);
  return cluster === undefined ? id : `${nameOf(id)} in ${cluster}`;
}

/** Cluster by cluster, in the order of their regions. */
export const partitionList = computed(() => {
  const rank = ({ cluster }: Partition): number => clusters.value.indexOf(cluster ?? "");
  return [...scene.partitions.value.values()].sort((a, b) => rank(a) - rank(b));
});

export function flowName({ source, target }: { source: string; target: string }): string {
  return `${source} → ${target}`;
}

const mirrorMachines = steady(() =>
  [...scene.mirrors.value.values()].map(({ machine, target }) => [machine, target] as const),
);

/** By the mirror's machine. */
export const mirrorTargets = computed(() => new Map(mirrorMachines.value));

/** Where a machine stands, in a lab of several regions. */
export function regionOf(machine: string): string | undefined {
  if (regionNames.value.length === 0) return undefined;
  const region =
    (scene.nodes.value.get(machine) ?? scene.clients.value.get(machine))?.region ?? mirrorTargets.value.get(machine);
  return regionNames.value.find(({ id }) => id === region)?.id;
}

export function subjectName(subject: Subject): string {
  switch (subject.kind) {
    case "cluster":
      return "cluster";
    case "node":
    case "client":
      return subject.id;
    case "partition":
      return fullNameOf(subject.id);
    case "topic":
    case "group":
    case "transaction":
      return `${subject.kind} ${fullNameOf(subject.id)}`;
    case "wan": {
      const wan = scene.wans.value.get(subject.id);
      return `link ${wan ? `${wan.from} – ${wan.to}` : subject.id}`;
    }
    default:
      return `${subject.kind} ${subject.id}`;
  }
}
