// Who is in the picture, and on which side. It leaves out all state, so the layout moves only when the cast changes.

import { clusterOf, clusters, regionNames } from "../lab/names";
import { scene } from "../lab/state";
import { append, steady } from "../parts/steady";
import type { Client, Group, Member, Mirror, Node, Wan } from "../protocol";

/** A client's card. One client may have several: as a writer, and as each of its members. */
export interface Seat {
  key: string;
  client: string;
  group: string | null;
  /** Which of the client's members in that group. */
  nth: number;
  isOutside: boolean;
  /** It gets two lines. */
  hasLongName: boolean;
}

export interface TopicCast {
  id: string;
  name: string;
  partitions: number;
  /** The topic that a mirror copies into it. */
  copyOf: string | null;
  isReadOnly: boolean;
}

export interface RegionCast {
  name: string;
  /** Those that are not brokers too. */
  controllers: string[];
  racks: { name: string | null; brokers: string[] }[];
  hasCombinedNodes: boolean;
  topics: TopicCast[];
  /** On any one broker. */
  mostReplicas: number;
  writers: Seat[];
  /** Those without a group come last, under no name. */
  readers: { group: string | null; seats: Seat[] }[];
}

export interface Cast {
  regions: RegionCast[];
  /** Its regions are sites of one cluster. */
  isStretched: boolean;
  mirrors: Pick<Mirror, "id" | "machine" | "source" | "target">[];
  wans: Pick<Wan, "id" | "from" | "to">[];
}

const LONG_NAME = 12;
const collator = new Intl.Collator("en", { numeric: true });

export function memberAt(seat: Seat, group: Group | undefined): Member | undefined {
  return group?.members.filter((member) => member.client === seat.client)[seat.nth];
}

function seatOf(side: "writer" | "reader", client: string, group: string | null = null, nth = 0): Seat {
  const { kind, name = "" } = scene.clients.value.get(client) ?? {};
  const [isOutside, hasLongName] = [kind === "outside", name.length > LONG_NAME];
  return { key: JSON.stringify([side, client, group, nth]), client, group, nth, isOutside, hasLongName };
}

/** A client keeps its seat while it is not a member, so that a rebalance moves no card. */
function seatsByGroup(): Map<string, Seat[]> {
  const clients = new Map<string, string[]>();
  for (const group of scene.groups.value.values()) {
    // After a failover, the old group lists for a while members whose clients have gone to the other cluster.
    const isHere = (id: string): boolean => (scene.clients.value.get(id)?.cluster ?? group.cluster) === group.cluster;
    clients.set(group.id, group.members.map((member) => member.client).filter(isHere));
  }
  for (const client of scene.clients.value.values()) {
    for (const group of client.groups) if (!clients.get(group)?.includes(client.id)) append(clients, group, client.id);
  }
  return new Map(
    [...clients]
      .sort(([a], [b]) => collator.compare(a, b))
      .map(([group, ids]) => [
        group,
        ids.sort(collator.compare).map((id, place) => seatOf("reader", id, group, place - ids.indexOf(id))),
      ]),
  );
}

/** A rack that is a whole region needs no frame of its own. */
function racksOf(brokers: readonly Node[]): RegionCast["racks"] {
  const racks = new Map<string | null, string[]>();
  for (const node of brokers) append(racks, node.rack === node.region ? null : node.rack, node.id);
  return [...racks].map(([name, ids]) => ({ name, brokers: ids }));
}

function holdingsOf(cluster: string | null): Pick<RegionCast, "topics" | "mostReplicas"> {
  const counts = new Map<string, number>();
  for (const partition of scene.partitions.value.values()) {
    if (partition.isInternal || partition.cluster !== cluster) continue;
    for (const { node } of partition.replicas) counts.set(node, (counts.get(node) ?? 0) + 1);
  }
  const topics = [...scene.topics.value.values()]
    .filter((topic) => !topic.isInternal && topic.cluster === cluster)
    .map(({ id, name, partitions, copyOf, isReadOnly }) => ({ id, name, partitions, copyOf, isReadOnly }));
  return { topics, mostReplicas: Math.max(0, ...counts.values()) };
}

function regionCasts(): RegionCast[] {
  const nodes = [...scene.nodes.value.values()];
  const clients = [...scene.clients.value.values()];
  const only = nodes.slice(0, 1).map(({ region }) => ({ id: region, cluster: null }));
  // A site whose controller was placed elsewhere may have nothing in it.
  const peopled = regionNames.value.filter(({ id }) => [...nodes, ...clients].some(({ region }) => region === id));
  const regions = peopled.length > 0 ? peopled : only;
  /** Whatever stands nowhere in particular is drawn with its cluster, or else in the first region. */
  const home = (region: string | undefined, cluster: string | null | undefined): string | undefined =>
    (regions.find(({ id }) => id === region) ?? regions.find((it) => it.cluster === cluster) ?? regions[0])?.id;
  const groups = [...seatsByGroup()];
  const seated = new Set(groups.flatMap(([, seats]) => seats.map((seat) => seat.client)));
  const isReader = ({ kind, reads }: Client): boolean =>
    (reads.length > 0 && kind !== "registry") || kind === "consumer" || kind === "processor";
  const isWriter = (client: Client): boolean =>
    client.kind === "producer" ||
    client.kind === "registry" ||
    (client.kind === "outside" && (client.writes.length > 0 || !(isReader(client) || seated.has(client.id))));
  /** A group has a frame in each region where it has a member. */
  const groupsIn = (name: string): RegionCast["readers"] =>
    groups.flatMap(([group, all]) => {
      const cluster = clusterOf(group);
      const seats = all.filter((seat) => home(scene.clients.value.get(seat.client)?.region, cluster) === name);
      return seats.length > 0 || (all.length === 0 && home(undefined, cluster) === name) ? [{ group, seats }] : [];
    });

  return regions.map(({ id: name, cluster }) => {
    const ownNodes = nodes.filter((node) => node.region === name);
    const brokers = ownNodes.filter((node) => node.broker !== null);
    const ownClients = clients.filter((client) => home(client.region, client.cluster) === name);
    const loners = ownClients.filter((client) => isReader(client) && !seated.has(client.id));
    return {
      name,
      controllers: ownNodes.filter((node) => node.broker === null).map((node) => node.id),
      racks: racksOf(brokers),
      hasCombinedNodes: nodes.some((node) => node.broker !== null && node.controller !== null),
      ...holdingsOf(cluster),
      writers: ownClients.filter(isWriter).map((client) => seatOf("writer", client.id)),
      readers: [
        ...groupsIn(name),
        ...(loners.length > 0 ? [{ group: null, seats: loners.map((client) => seatOf("reader", client.id)) }] : []),
      ],
    };
  });
}

export const cast = steady(
  (): Cast => ({
    regions: regionCasts(),
    isStretched: regionNames.value.length > 0 && clusters.value.length === 0,
    mirrors: [...scene.mirrors.value.values()].map(({ id, machine, source, target }) => ({
      id,
      machine,
      source,
      target,
    })),
    wans: [...scene.wans.value.values()].map(({ id, from, to }) => ({ id, from, to })),
  }),
);
