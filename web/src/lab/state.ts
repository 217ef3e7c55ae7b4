// What the lab last said, as signals. A table is replaced only when something in it has changed.

import { batch, computed, type Signal, signal } from "@preact/signals";
import type { Change, Changes, Clock, Message, RunInfo, Update } from "../protocol";

type Thing<Name extends keyof Changes> = Changes[Name]["set"][number];
export type Table<T> = ReadonlyMap<string, T>;

const table = <Name extends keyof Changes>(): Signal<Table<Thing<Name>>> => signal(new Map());

/** The scene at the cursor. Each table iterates in the order in which people would sort its ids. */
export const scene = {
  nodes: table<"nodes">(),
  clients: table<"clients">(),
  links: table<"links">(),
  topics: table<"topics">(),
  partitions: table<"partitions">(),
  groups: table<"groups">(),
  transactions: table<"transactions">(),
  applications: table<"applications">(),
  instances: table<"instances">(),
  stores: table<"stores">(),
  regions: table<"regions">(),
  wans: table<"wans">(),
  mirrors: table<"mirrors">(),
  failovers: table<"failovers">(),
  notices: table<"notices">(),
  totals: table<"totals">(),
} satisfies Record<keyof Changes, unknown>;

export const run = signal<RunInfo | null>(null);
export const clock = signal<Clock | null>(null);
/** Those of the last update. */
export const moving = signal<readonly Message[]>([]);

/** Components read these, not `clock`, so that they are not drawn again for every tick. */
export const take = computed(() => run.value?.take ?? -1);
export const frame = computed(() => clock.value?.frame ?? -1);
export const isPlaying = computed(() => clock.value?.isPlaying ?? false);
export const isAtPresent = computed(() => clock.value?.isAtPresent ?? true);
export const storyVersion = computed(() => clock.value?.storyVersion ?? -1);

const collator = new Intl.Collator("en", { numeric: true });

function change<T extends { id: string }>(things: Signal<Table<T>>, by: Change<T>, isKeyframe: boolean): void {
  if (!isKeyframe && by.set.length + by.removed.length === 0) return;
  const next = new Map(isKeyframe ? [] : things.peek());
  const hasNewcomer = by.set.some((thing) => !next.has(thing.id));
  for (const id of by.removed) next.delete(id);
  for (const thing of by.set) next.set(thing.id, thing);
  things.value = hasNewcomer ? new Map([...next].sort(([a], [b]) => collator.compare(a, b))) : next;
}

export function applyUpdate(update: Update): void {
  batch(() => {
    if (JSON.stringify(update.run) !== JSON.stringify(run.peek())) run.value = update.run;
    clock.value = update.clock;
    if (update.messages.length + moving.peek().length > 0) moving.value = update.messages;
    if (update.delta === null) return;
    for (const name of Object.keys(scene) as (keyof Changes)[]) {
      change<{ id: string }>(scene[name], update.delta.changes[name], update.delta.isKeyframe);
    }
  });
}
