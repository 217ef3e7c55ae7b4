// The replicas that one broker holds. All chips of the picture are one stop for the Tab key; arrows move among them.

import { computed, signal, useComputed } from "@preact/signals";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { nameOf } from "../lab/names";
import { isSelected, select } from "../lab/selection";
import { scene } from "../lab/state";
import { classes, count } from "../parts/format";
import { append, steady } from "../parts/steady";
import type { Replica } from "../protocol";
import { litPartitions } from "./emphasis";
import type { Point } from "./geometry";
import { ReplicaShape, STANDINGS, type Standing } from "./glyphs";
import type { Shelving } from "./shelving";

interface Chip {
  partition: string;
  topic: string;
  index: number;
  standing: Standing;
}

function standingOf({ role, isInIsr, isInElr }: Replica): Standing {
  if (role === "leader") return "leader";
  if (role === "staleLeader") return "stale";
  if (isInElr) return "eligible";
  if (role === "down") return "offline";
  return isInIsr ? "follower" : "behind";
}

const chipsByNode = computed(() => {
  const chips = new Map<string, Chip[]>();
  for (const { id, topic, index, isInternal, replicas } of scene.partitions.value.values()) {
    if (isInternal) continue;
    for (const replica of replicas)
      append(chips, replica.node, { partition: id, topic, index, standing: standingOf(replica) });
  }
  return chips;
});

const lastFocused = signal<{ node: string; partition: string } | null>(null);

const tabStop = steady(() => {
  const last = lastFocused.value;
  if (last && chipsByNode.value.get(last.node)?.some((chip) => chip.partition === last.partition)) return last;
  const node = [...scene.nodes.value.keys()].find((id) => chipsByNode.value.has(id)) ?? "";
  return { node, partition: chipsByNode.value.get(node)?.[0]?.partition };
});

/** The chip in the nearest line above or below that is most nearly in the same column. */
function neighbour(chips: readonly HTMLElement[], from: HTMLElement, direction: number): HTMLElement | undefined {
  const origin = from.getBoundingClientRect();
  return chips
    .map((chip) => ({ chip, box: chip.getBoundingClientRect() }))
    .filter(({ box }) => (box.y - origin.y) * direction > 1)
    .map(({ chip, box }) => ({ chip, cost: Math.abs(box.y - origin.y) * 1000 + Math.abs(box.x - origin.x) }))
    .sort((a, b) => a.cost - b.cost)[0]?.chip;
}

function rove(event: KeyboardEvent): void {
  const from = event.currentTarget as HTMLElement;
  const chips = [...(from.closest(".picture")?.querySelectorAll<HTMLElement>("button.picture-chip") ?? [])];
  const moves: Record<string, () => HTMLElement | undefined> = {
    ArrowLeft: () => chips[chips.indexOf(from) - 1],
    ArrowRight: () => chips[chips.indexOf(from) + 1],
    ArrowUp: () => neighbour(chips, from, -1),
    ArrowDown: () => neighbour(chips, from, 1),
    Home: () => chips[0],
    End: () => chips.at(-1),
  };
  const move = moves[event.key];
  if (!move) return;
  event.preventDefault();
  move()?.focus();
}

export function Holdings({ node }: { node: string }): JSX.Element {
  const text = useComputed(() => {
    const chips = chipsByNode.value.get(node) ?? [];
    const led = chips.filter(({ standing }) => standing === "leader");
    return chips.length === 0 ? "running" : `leads ${count(led.length)} of ${count(chips.length)}`;
  });
  return <>{text}</>;
}

function Counts({ chips }: { chips: readonly Chip[] }): JSX.Element {
  const tallies = (Object.keys(STANDINGS) as Standing[])
    .map((standing) => ({ standing, tally: chips.filter((chip) => chip.standing === standing).length }))
    .filter(({ tally }) => tally > 0);
  return (
    <ul class="picture-counts">
      {tallies.map(({ standing, tally }) => (
        <li key={standing}>
          <ReplicaShape standing={standing} />
          {count(tally)}
          <span class="unseen"> {STANDINGS[standing]}</span>
        </li>
      ))}
    </ul>
  );
}

export function Shelf({ node, shelving, height }: { node: string; shelving: Shelving; height: number }): JSX.Element {
  const chips = useMemo(() => steady(() => chipsByNode.value.get(node) ?? []), [node]).value;
  const stop = useComputed(() => (tabStop.value.node === node ? tabStop.value.partition : undefined)).value;
  if (shelving.kind === "counts") return <Counts chips={chips} />;

  const { pitch, size, hasNumbers } = shelving;
  const middleOf = (chip: Chip, place: number): Point =>
    shelving.kind === "columns"
      ? {
          x: (shelving.columns.find(({ topic }) => topic === chip.topic)?.first ?? 0) + chip.index * pitch,
          y: height / 2,
        }
      : {
          x: ((place % shelving.perLine) + 0.5) * pitch,
          y: height / 2 + (Math.floor(place / shelving.perLine) - (shelving.lines - 1) / 2) * pitch,
        };
  const lit = litPartitions.value;
  return (
    <div
      class={classes("picture-chips", !hasNumbers && "is-dense", lit.size > 0 && "has-lit")}
      style={{ "--size": `${size}px` }}
    >
      {chips.map((chip, place) => {
        const { partition, standing } = chip;
        const { x, y } = middleOf(chip, place);
        const name = `${nameOf(partition)} on ${node}: ${STANDINGS[standing]}`;
        return (
          <button
            key={partition}
            type="button"
            class={classes("picture-chip", `is-${standing}`, lit.has(partition) && "is-lit")}
            style={{ left: `${Math.round(x - size / 2)}px`, top: `${Math.round(y - size / 2)}px` }}
            tabIndex={partition === stop ? 0 : -1}
            title={name}
            aria-label={name}
            aria-pressed={isSelected({ kind: "partition", id: partition })}
            onClick={() => select({ kind: "partition", id: partition })}
            onKeyDown={rove}
            onFocus={() => {
              lastFocused.value = { node, partition };
            }}
          >
            {hasNumbers && chip.index}
          </button>
        );
      })}
    </div>
  );
}
