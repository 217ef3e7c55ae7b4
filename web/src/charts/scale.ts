// The arithmetic of the axes and the lines.

import { count } from "../parts/format";

export interface Period {
  fromMs: number;
  toMs: number;
}

/** The room for the labels of the value axis, in pixels. */
export const GUTTER = 34;
const SHORTEST_MS = 10_000;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** The least of 1, 2, 5, 10, 20… that is at least `value`. */
function roundUp(value: number, factors = [1, 2, 5]): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return power * (factors.find((factor) => factor * power >= value) ?? 10);
}

/** The top of a value axis. */
export function ceilingOver(highest: number): number {
  return Math.ceil(roundUp(highest, [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8]));
}

/** It grows in steps, so that the lines stand still while the run plays. */
export function wholeRun(startMs: number, presentMs: number): Period {
  const step = roundUp(Math.max(presentMs - startMs, SHORTEST_MS) / 10);
  const fromMs = Math.floor(startMs / step) * step;
  return { fromMs, toMs: Math.max(Math.ceil(presentMs / step) * step, fromMs + SHORTEST_MS) };
}

/** It moves only when the cursor leaves it, so that a click lands where it was aimed. */
export function around(cursorMs: number, lengthMs: number, last: Period): Period {
  if (last.toMs - last.fromMs === lengthMs && last.fromMs <= cursorMs && cursorMs <= last.toMs) return last;
  const step = lengthMs / 5;
  const fromMs = Math.max(0, (Math.floor(cursorMs / step) - 3) * step);
  return { fromMs, toMs: fromMs + lengthMs };
}

export function ticks({ fromMs, toMs }: Period, most: number): number[] {
  const step = roundUp((toMs - fromMs) / Math.max(most, 1));
  const first = Math.ceil(fromMs / step);
  return Array.from({ length: Math.floor(toMs / step) - first + 1 }, (_, place) => (first + place) * step);
}

/** From 0 at the start of a period to 1 at its end. */
export function shareOf(ms: number, { fromMs, toMs }: Period): number {
  return (ms - fromMs) / (toMs - fromMs || 1);
}

export function amount(value: number | null | undefined): string {
  return value === null || value === undefined ? "–" : value < 100_000 ? count(value) : compact.format(value);
}

export function axisAmount(value: number): string {
  return compact.format(value);
}

/** A staircase, with gaps where there is no value. With a `floor`, each piece is closed along it. */
export function stairs(
  values: readonly (number | null)[],
  x: (place: number) => number,
  y: (value: number) => number,
  floor?: number,
): string {
  let path = "";
  values.forEach((value, place) => {
    if (value === null) return;
    const [before = null, after = null] = [values[place - 1], values[place + 1]];
    if (before === null) path += `M${x(place)} ${floor ?? y(value)}`;
    if (before !== value) path += `V${y(value)}`;
    if (after !== value) path += `H${x(place + 1)}`;
    if (after === null && floor !== undefined) path += `V${floor}Z`;
  });
  return path;
}
