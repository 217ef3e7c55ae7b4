// The stretch of time that the track shows.

import { computed, signal } from "@preact/signals";
import { clock, run } from "../lab/state";
import type { Clock } from "../protocol";

export interface Span {
  fromMs: number;
  toMs: number;
}

const LEAST_WHOLE_MS = 20_000;
const LEAST_ZOOM_MS = 2;
const ZOOM_FACTOR = 5;

/** The length that is shown, or `null` for the whole run. */
export const zoomMs = signal<number | null>(null);
/** Held while the cursor is dragged, so that the track does not move under the pointer. */
export const heldSpan = signal<Span | null>(null);

/** The least of 1, 2 and 5 times a power of ten that is at least `value`. */
export function roundUp(value: number): number {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}

/** A run that goes on gets room in steps, so that its marks stand still in between. */
function whole({ startMs, presentMs }: Clock, isGuided: boolean): Span {
  if (isGuided) return { fromMs: startMs, toMs: Math.max(presentMs, startMs + 1) };
  const stride = roundUp(Math.max(presentMs - startMs, 2 * LEAST_WHOLE_MS) / 2);
  const fromMs = Math.floor(startMs / (stride / 20)) * (stride / 20);
  return { fromMs, toMs: fromMs + stride * Math.max(1, Math.ceil((presentMs - fromMs) / stride)) };
}

let last: Span = { fromMs: 0, toMs: LEAST_WHOLE_MS };

function around(cursorMs: number, lengthMs: number, all: Span): Span {
  const isKept = Math.abs(last.toMs - last.fromMs - lengthMs) < lengthMs / 100;
  if (isKept && cursorMs >= last.fromMs && cursorMs <= last.toMs) return last;
  const fromMs = Math.max(all.fromMs, cursorMs - lengthMs / 2);
  return { fromMs, toMs: fromMs + lengthMs };
}

/** The same object for as long as the span is the same. */
export const span = computed<Span>(() => {
  const now = clock.value;
  if (now === null || heldSpan.value !== null) return heldSpan.value ?? last;
  const all = whole(now, run.value?.isGuided ?? false);
  const next = zoomMs.value === null ? all : around(now.cursorMs, zoomMs.value, all);
  if (next.fromMs !== last.fromMs || next.toMs !== last.toMs) last = next;
  return last;
});

export function zoomIn(): void {
  const { fromMs, toMs } = span.peek();
  zoomMs.value = Math.max(LEAST_ZOOM_MS, (toMs - fromMs) / ZOOM_FACTOR);
}

export function zoomOut(): void {
  const [now, length] = [clock.peek(), (zoomMs.peek() ?? Number.POSITIVE_INFINITY) * ZOOM_FACTOR];
  zoomMs.value = now !== null && length < now.presentMs - now.startMs ? length : null;
}
