// Who is in the picture, and on which side. It leaves out all state, so the layout moves only when the cast changes.

import { scene } from "../lab/state";
import type { Client, Group, Member, Node } from "../protocol";
import { append, steady } from "./steady";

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
  partitions: number;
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
    clients.set(
      group.id,
      group.members.map((member) => member.client),
    );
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

function racksOf(brokers: readonly Node[]): RegionCast["racks"] {
  const racks = new Map<string | null, string[]>();
  for (const node of brokers) append(racks, node.rack, node.id);
  return [...racks].map(([name, ids]) => ({ name, brokers: ids }));
}

function holdingsOf(brokers: readonly Node[], isOnlyRegion: boolean): Pick<RegionCast, "topics" | "mostReplicas"> {
  const counts = new Map(brokers.map((node) => [node.id, 0]));
  const held = new Set<string>();
  for (const partition of scene.partitions.value.values()) {
    for (const { node } of partition.isInternal ? [] : partition.replicas) {
      const count = counts.get(node);
      if (count === undefined) continue;
      counts.set(node, count + 1);
      held.add(partition.topic);
    }
  }
  const topics = [...scene.topics.value.values()]
    .filter((topic) => !topic.isInternal && (isOnlyRegion || held.has(topic.id)))
    .map(({ id, partitions }) => ({ id, partitions }));
  return { topics, mostReplicas: Math.max(0, ...counts.values()) };
}

export const cast = steady((): RegionCast[] => {
  const nodes = [...scene.nodes.value.values()];
  const clients = [...scene.clients.value.values()];
  const regions = [...new Set(nodes.map((node) => node.region))].sort(collator.compare);
  const home = (region: string | undefined): string | undefined =>
    regions.find((name) => name === region) ?? regions[0];
  const groups = [...seatsByGroup()];
  const seated = new Set(groups.flatMap(([, seats]) => seats.map((seat) => seat.client)));
  const isReader = ({ kind, reads }: Client): boolean =>
    (reads.length > 0 && kind !== "registry") || kind === "consumer" || kind === "processor";
  const isWriter = (client: Client): boolean =>
    client.kind === "producer" ||
    client.kind === "registry" ||
    (client.kind === "outside" && (client.writes.length > 0 || !(isReader(client) || seated.has(client.id))));
  const regionOfGroup = (id: string, seats: Seat[]): string | undefined =>
    scene.clients.value.get(seats[0]?.client ?? "")?.region ??
    scene.nodes.value.get(scene.groups.value.get(id)?.coordinator ?? "")?.region;

  return regions.map((name) => {
    const ownNodes = nodes.filter((node) => node.region === name);
    const brokers = ownNodes.filter((node) => node.broker !== null);
    const ownClients = clients.filter((client) => home(client.region) === name);
    const loners = ownClients.filter((client) => isReader(client) && !seated.has(client.id));
    return {
      name,
      controllers: ownNodes.filter((node) => node.broker === null).map((node) => node.id),
      racks: racksOf(brokers),
      hasCombinedNodes: brokers.some((node) => node.controller !== null),
      ...holdingsOf(brokers, regions.length === 1),
      writers: ownClients.filter(isWriter).map((client) => seatOf("writer", client.id)),
      readers: [
        ...groups
          .filter(([id, seats]) => home(regionOfGroup(id, seats)) === name)
          .map(([group, seats]) => ({ group, seats })),
        ...(loners.length > 0 ? [{ group: null, seats: loners.map((client) => seatOf("reader", client.id)) }] : []),
      ],
    };
  });
});
