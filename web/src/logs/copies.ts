// Which partitions are copies of which.

import { computed } from "@preact/signals";
import { scene } from "../lab/state";
import type { Mirror, MirrorPair, Partition } from "../protocol";

export interface Copying {
  mirror: Mirror;
  pair: MirrorPair;
}

const copyings = computed(() =>
  [...scene.mirrors.value.values()].flatMap((mirror) => mirror.pairs.map((pair): Copying => ({ mirror, pair }))),
);

export const byOriginal = computed(() => new Map(copyings.value.map((it) => [it.pair.original, it])));
export const byCopy = computed(() => new Map(copyings.value.map((it) => [it.pair.copy, it])));

/** The original and its copy, of which this is either. Else itself alone. */
export function pairOf(partition: Partition): Partition[] {
  const pair = (byCopy.value.get(partition.id) ?? byOriginal.value.get(partition.id))?.pair;
  return pair ? [pair.original, pair.copy].flatMap((id) => scene.partitions.value.get(id) ?? []) : [partition];
}

/** Each copy comes right after its original, and brings it along. */
export function inPairs(partitions: readonly Partition[]): Partition[] {
  const originals = partitions.filter(({ id }) => !byCopy.value.has(id));
  return [...new Set([...originals, ...partitions].flatMap(pairOf))];
}
