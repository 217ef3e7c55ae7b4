// The scene's faulty links, gathered so that they can be drawn without a tangle.

import { regionOf } from "../lab/names";
import { scene } from "../lab/state";
import { append, steady } from "../parts/steady";
import type { Link } from "../protocol";

/** One fault between two machines. */
export interface Fault {
  link: Link;
  /** The id of the link in the other direction, if that has the same fault. */
  back: string | null;
}

/** One fault between a machine and many others, drawn as a ring around it. */
export interface Ring {
  machine: string;
  link: Link;
  peers: string[];
  isOneWay: boolean;
}

/** So many faults of one kind become a ring even if they leave some node out. */
const RING_FROM = 5;

function paired(links: readonly Link[]): Fault[] {
  const faults = new Map<string, Fault>();
  for (const link of links) {
    const there = faults.get(`${link.to}\n${link.from}`);
    if (there) there.back = link.id;
    else faults.set(`${link.from}\n${link.to}`, { link, back: null });
  }
  return [...faults.values()];
}

function gather(alike: readonly Fault[], clusters: readonly string[][]): { single: Fault[]; rings: Ring[] } {
  const byMachine = new Map<string, Fault[]>();
  for (const fault of alike) for (const end of [fault.link.from, fault.link.to]) append(byMachine, end, fault);
  const left = new Set(alike);
  const rings: Ring[] = [];
  for (const [machine, own] of [...byMachine].sort(([, a], [, b]) => b.length - a.length)) {
    const peers = own.map(({ link }) => (link.from === machine ? link.to : link.from));
    const isFromAll =
      peers.length > 1 && clusters.some((nodes) => nodes.every((node) => node === machine || peers.includes(node)));
    const undrawn = own.filter((fault) => left.has(fault));
    if (!undrawn[0] || !(isFromAll || undrawn.length >= RING_FROM)) continue;
    rings.push({ machine, link: undrawn[0].link, peers, isOneWay: own.every((fault) => fault.back === null) });
    for (const fault of own) left.delete(fault);
  }
  return { single: [...left], rings };
}

/** Those of each cluster. */
const nodeIds = steady(() => {
  const byCluster = new Map<string | null, string[]>();
  for (const { id, cluster } of scene.nodes.value.values()) append(byCluster, cluster, id);
  return [...byCluster.values()];
});

export const faults = steady(() => {
  const byLabel = new Map<string, Link[]>();
  for (const link of scene.links.value.values()) append(byLabel, link.badge.label, link);
  const gathered = [...byLabel.values()].map((links) => gather(paired(links), nodeIds.value));
  return { single: gathered.flatMap(({ single }) => single), rings: gathered.flatMap(({ rings }) => rings) };
});

const cutWans = steady(() =>
  [...scene.wans.value.values()]
    .filter((wan) => wan.isCutForth || wan.isCutBack)
    .map(({ id, from, to }) => ({ id, from, to })),
);

/** The id of the wide-area link between two machines' regions, if it is cut in either direction. */
export function cutWanBetween(one: string, other: string): string | undefined {
  if (cutWans.value.length === 0) return undefined;
  const ends = [regionOf(one), regionOf(other)];
  return cutWans.value.find(({ from, to }) => ends.includes(from) && ends.includes(to))?.id;
}
