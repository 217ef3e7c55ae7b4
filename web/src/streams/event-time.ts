// The times that records carry.

import { time } from "../parts/format";

const DAY_MS = 86_400_000;

/** The time of day in UTC. The small numbers that examples use are written as seconds. */
export function eventTime(ms: number): string {
  const date = new Date(ms);
  if (Math.abs(ms) < DAY_MS || Number.isNaN(date.getTime())) return time(ms, ms % 1000 === 0 ? 0 : 3);
  return date.toISOString().slice(-13, ms % 1000 === 0 ? -5 : -1);
}

/** With its date, for a tooltip. */
export function fullEventTime(ms: number): string {
  return `${new Date(ms).toJSON() ?? "beyond the calendar"} (${ms} ms)`;
}

const SECONDS = [1, 2, 5, 10, 15, 30];
const STEPS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...SECONDS.map((step) => step * 1000),
  ...SECONDS.map((step) => step * 60_000),
  ...[1, 2, 6, 12, 24].map((step) => step * 3_600_000),
];

/** At most `most` round times between two others. */
export function ticks(from: number, to: number, most: number): number[] {
  const least = (to - from) / Math.max(1, most - 1);
  const step = STEPS.find((step) => step >= least) ?? Math.ceil(least / DAY_MS) * DAY_MS;
  const first = Math.ceil(from / step) * step;
  return Array.from({ length: most }, (_, place) => first + place * step).filter((tick) => tick <= to);
}
