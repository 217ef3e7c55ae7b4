// Every partition's strip in one list, of which only those in view are drawn.

import { signal } from "@preact/signals";
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { fullNameOf, partitionList } from "../lab/names";
import { select } from "../lab/selection";
import { count, plural } from "../parts/format";
import { Icon } from "../parts/icon";
import { useSize } from "../parts/use-size";
import type { Partition } from "../protocol";
import { byCopy, inPairs } from "./copies";
import { LegendButton, ShortLegend } from "./legend";
import { Bridge } from "./mirroring";
import { NoTopic } from "./no-topic";
import { StripView } from "./strip";

/** Drawn beyond each edge, so that the Tab key always finds a next strip. */
const SPARE_PIXELS = 120;

// They outlast a visit to another view.
const text = signal("");
const onlyUnhealthy = signal(false);
const withInternal = signal(false);

function isWanted(partition: Partition): boolean {
  const isUnhealthy = partition.health.tone !== "good" || partition.lost.length + partition.leftBehind.length > 0;
  return (
    fullNameOf(partition.id).toLowerCase().includes(text.value.trim().toLowerCase()) &&
    (isUnhealthy || !onlyUnhealthy.value)
  );
}

function Item({
  partition,
  measured,
}: {
  partition: Partition;
  measured(id: string, height: number): void;
}): JSX.Element {
  const item = useRef<HTMLDivElement>(null);
  const { height } = useSize(item);
  useLayoutEffect(() => measured(partition.id, height), [height]);
  const copying = byCopy.value.get(partition.id);
  const name = (
    <h2 class="clip">
      <button type="button" class="link clip" onClick={() => select({ kind: "partition", id: partition.id })}>
        {fullNameOf(partition.id)}
      </button>
    </h2>
  );
  return (
    <div ref={item}>
      {copying && (
        <p class="logs-between">
          <Icon name="downwards" />
          <Bridge {...copying} />
        </p>
      )}
      <StripView partition={partition} name={name} />
    </div>
  );
}

function List({ partitions }: { partitions: readonly Partition[] }): JSX.Element {
  const list = useRef<HTMLDivElement>(null);
  const { height } = useSize(list);
  const [top, setTop] = useState(0);
  const heights = useRef(new Map<string, number>()).current;
  const [, setMeasurings] = useState(0);
  const measured = (id: string, pixels: number): void => {
    if (pixels === 0 || heights.get(id) === pixels) return;
    heights.set(id, pixels);
    setMeasurings((measurings) => measurings + 1);
  };

  const shown: Partition[] = [];
  let [above, below, y] = [0, 0, 0];
  for (const partition of partitions) {
    const own = heights.get(partition.id) ?? 56 + 46 * partition.replicas.length;
    if (y + own < top - SPARE_PIXELS) above += own;
    else if (y > top + height + SPARE_PIXELS) below += own;
    else shown.push(partition);
    y += own;
  }
  return (
    <div class="logs-list" ref={list} onScroll={(event) => setTop(event.currentTarget.scrollTop)}>
      <div style={{ padding: `${above}px 0 ${below}px` }}>
        {shown.map((partition) => (
          <Item key={partition.id} partition={partition} measured={measured} />
        ))}
      </div>
    </div>
  );
}

export function LogsView(): JSX.Element {
  const all = partitionList.value;
  const listed = [...all.filter((it) => !it.isInternal), ...all.filter((it) => it.isInternal && withInternal.value)];
  const wanted = inPairs(inPairs(listed).filter(isWanted));
  const switches = [
    ["Unhealthy only", onlyUnhealthy],
    ["Internal topics", withInternal],
  ] as const;
  return (
    <div class="logs-view">
      <div class="toolbar">
        <input
          class="field"
          type="search"
          placeholder="Filter partitions"
          aria-label="Filter partitions"
          value={text.value}
          onInput={(event) => {
            text.value = event.currentTarget.value;
          }}
        />
        {switches.map(([label, isOn]) => (
          <label key={label} class="check">
            <input
              type="checkbox"
              checked={isOn.value}
              onChange={() => {
                isOn.value = !isOn.value;
              }}
            />
            {label}
          </label>
        ))}
        <span class="soft">
          {wanted.length < listed.length && `${count(wanted.length)} of `}
          {plural(listed.length, "partition")}
        </span>
        <LegendButton />
      </div>
      {listed.length === 0 && <NoTopic />}
      {listed.length > 0 && wanted.length === 0 && <p class="empty">No partition passes the filters.</p>}
      {wanted.length > 0 && <List key={`${text.value} ${onlyUnhealthy.value}`} partitions={wanted} />}
      <ShortLegend />
    </div>
  );
}
