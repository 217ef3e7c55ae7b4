// A store's windows on the axis of event time, against the task's stream time.

import "./windows.css";
import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { plural } from "../parts/format";
import { useSize } from "../parts/use-size";
import type { StoreRow, TimeWindow, WindowPhase } from "../protocol";
import { eventTime, ticks } from "./event-time";

const MOST_LANES = 12;
const TICK_WIDTH = 90;

export const PHASES: Record<WindowPhase, { label: string; meaning: string }> = {
  open: { label: "open", meaning: "Stream time has not passed it." },
  grace: { label: "in grace", meaning: "Stream time has passed it, but it still takes late records." },
  closed: { label: "closed", meaning: "Its grace is over, and a record that comes for it now is dropped." },
};

type Windowed = StoreRow & { window: TimeWindow };

/** A key has as many lanes as it takes to keep its windows from overlapping. */
function lanesOf(rows: readonly Windowed[]): Windowed[][] {
  const byKey = new Map<string, Windowed[][]>();
  for (const row of [...rows].sort((a, b) => a.window.start - b.window.start)) {
    const lanes = byKey.get(row.key) ?? [];
    const isFree = ({ start, end }: TimeWindow): boolean => end <= row.window.start && start < row.window.start;
    const lane = lanes.find((lane) => lane.every(({ window }) => isFree(window)));
    if (lane) lane.push(row);
    else byKey.set(row.key, [...lanes, [row]]);
  }
  return [...byKey.keys()].sort().flatMap((key) => byKey.get(key) ?? []);
}

function describe({ key, value, window: { start, end, closesAt, phase } }: Windowed): string {
  const closing = `${phase === "closed" ? "Closed" : "Closes"} at stream time ${eventTime(closesAt)}`;
  return `${key}: ${value}\n${eventTime(start)} to ${eventTime(end)}\n${closing}`;
}

export function Windows({ rows, streamTime }: { rows: readonly StoreRow[]; streamTime: number | null }): JSX.Element {
  const axis = useRef<HTMLDivElement>(null);
  const { width } = useSize(axis);
  const all = lanesOf(rows.filter((row): row is Windowed => row.window !== null));
  const lanes = all.slice(0, MOST_LANES);
  const times = lanes.flat().flatMap(({ window }) => [window.start, window.end, window.closesAt]);
  if (streamTime !== null) times.push(streamTime);
  const margin = Math.max(1, (Math.max(...times) - Math.min(...times)) / 50);
  const [from, to] = [Math.min(...times) - margin, Math.max(...times) + margin];
  const share = (ms: number): string => `${(100 * ms) / (to - from)}%`;
  const span = (start: number, end: number) => ({ left: share(start - from), width: share(end - start) });
  const isLate = streamTime !== null && streamTime > (from + to) / 2;
  return (
    <figure class="streams-windows">
      <div class="streams-lanes" role="img" aria-label="The windows on a time axis. The table below lists them.">
        <div class="streams-keys">
          {lanes.map(([first], place) => (
            <span key={place} class="clip" title={first?.key}>
              {first?.key === lanes[place - 1]?.[0]?.key ? "" : first?.key}
            </span>
          ))}
        </div>
        <div class="streams-axis" ref={axis}>
          {ticks(from + margin, to - margin, Math.max(2, Math.floor(width / TICK_WIDTH))).map((tick) => (
            <span key={tick} class="streams-tick" style={{ left: share(tick - from) }}>
              <span>{eventTime(tick)}</span>
            </span>
          ))}
          {lanes.map((lane, place) => (
            <div key={place} class="streams-lane">
              {lane.map((row) => (
                <span
                  key={row.window.start}
                  class={`streams-window clip is-${row.window.phase ?? "unknown"}`}
                  style={span(row.window.start, row.window.end)}
                  title={describe(row)}
                >
                  {row.value}
                </span>
              ))}
              {lane
                .filter(({ window }) => window.phase === "open" || window.phase === "grace")
                .map(({ window: { start, end, closesAt, phase } }) => (
                  <span key={`after ${start}`} class={`streams-grace is-${phase}`} style={span(end, closesAt)} />
                ))}
            </div>
          ))}
          {streamTime !== null && (
            <span class={isLate ? "streams-now is-late" : "streams-now"} style={{ left: share(streamTime - from) }}>
              <span>stream time {eventTime(streamTime)}</span>
            </span>
          )}
        </div>
      </div>
      <figcaption class="soft">
        {Object.entries(PHASES).map(([phase, { label, meaning }]) => (
          <span key={phase} title={meaning}>
            <span class={`streams-window is-${phase}`} /> {label}
          </span>
        ))}
        <span>
          <span class="streams-grace is-open" /> until it closes
        </span>
        {all.length > MOST_LANES && <span>{plural(all.length - MOST_LANES, "more lane")} left out</span>}
      </figcaption>
    </figure>
  );
}
