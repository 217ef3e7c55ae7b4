// What belongs to the selected thing, and is lit with it.

import { computed } from "@preact/signals";
import { selection } from "../lab/selection";
import { scene } from "../lab/state";
import { steady } from "../parts/steady";
import type { Subject } from "../protocol";

interface Kin {
  machines?: string[];
  partitions?: string[];
}

function partitionsOf(topics: readonly string[]): string[] {
  return [...scene.partitions.value.values()].filter(({ topic }) => topics.includes(topic)).map(({ id }) => id);
}

function kinOf(subject: Subject): Kin {
  const members = [...scene.groups.value.values()].flatMap((group) => group.members);
  switch (subject.kind) {
    case "cluster":
    case "node":
    case "region":
    case "wan":
    case "failover":
      return {};
    case "mirror":
      return {
        partitions: scene.mirrors.value.get(subject.id)?.pairs.flatMap(({ original, copy }) => [original, copy]),
      };
    case "rack":
      return {
        machines: [...scene.nodes.value.values()].filter(({ rack }) => rack === subject.id).map(({ id }) => id),
      };
    case "link": {
      const link = scene.links.value.get(subject.id);
      return { machines: link ? [link.from, link.to] : [] };
    }
    case "client": {
      const held = members.filter(({ client }) => client === subject.id).flatMap(({ partitions }) => partitions);
      return { partitions: [...held, ...partitionsOf(scene.clients.value.get(subject.id)?.writes ?? [])] };
    }
    case "topic": {
      const users = [...scene.clients.value.values()].filter(({ reads, writes }) =>
        [...reads, ...writes].includes(subject.id),
      );
      return { machines: users.map(({ id }) => id), partitions: partitionsOf([subject.id]) };
    }
    case "partition": {
      const holders = members.filter(({ partitions }) => partitions.includes(subject.id));
      return { machines: holders.map(({ client }) => client), partitions: [subject.id] };
    }
    case "group": {
      const group = scene.groups.value.get(subject.id);
      return {
        machines: group?.coordinator ? [group.coordinator] : [],
        partitions: group?.members.flatMap(({ partitions }) => partitions),
      };
    }
    case "transaction": {
      const transaction = scene.transactions.value.get(subject.id);
      const owners = [...scene.clients.value.values()].filter(
        ({ transactor }) => transactor?.transaction === subject.id,
      );
      return {
        machines: [...owners.map(({ id }) => id), ...(transaction?.coordinator ? [transaction.coordinator] : [])],
        partitions: transaction?.partitions,
      };
    }
  }
}

/** Adds the partitions' originals and copies, and the mirrors between them. */
function withCounterparts({ machines = [], partitions = [] }: Kin): Kin {
  const own = new Set(partitions);
  const pairs = [...scene.mirrors.value.values()].flatMap(({ machine, pairs }) =>
    pairs.filter(({ original, copy }) => own.has(original) || own.has(copy)).map((pair) => ({ machine, ...pair })),
  );
  return {
    machines: [...machines, ...pairs.map(({ machine }) => machine)],
    partitions: [...partitions, ...pairs.flatMap(({ original, copy }) => [original, copy])],
  };
}

const kin = steady((): Kin => {
  const chosen = selection.value;
  if (chosen?.kind === "record") return { partitions: [chosen.place.partition] };
  if (chosen?.kind !== "subject") return {};
  const own = kinOf(chosen.subject);
  return chosen.subject.kind === "topic" || chosen.subject.kind === "partition" ? withCounterparts(own) : own;
});

export const litMachines = computed(() => new Set(kin.value.machines));
export const litPartitions = computed(() => new Set(kin.value.partitions));
