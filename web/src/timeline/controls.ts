// Moving the cursor and the clock, for the timeline's buttons and for the keys.

import { tell } from "../lab/acting";
import { clock } from "../lab/state";
import type { Place, Stride } from "../protocol";

/** The slowest lets a message be watched as it crosses a link of 0.1 ms. */
export const SPEEDS: readonly number[] = [0.0001, 0.001, 0.01, 0.1, 0.5, 1, 2, 5, 20, 100];

export function togglePlay(): void {
  void tell({ type: clock.peek()?.isPlaying ? "pause" : "play" });
}

export function step(stride: Stride, isBackwards: boolean): void {
  void tell({ type: "step", stride, isBackwards });
}

export function changeSpeed(by: 1 | -1): void {
  const now = clock.peek()?.speed ?? 1;
  const speed = by > 0 ? SPEEDS.find((speed) => speed > now) : SPEEDS.findLast((speed) => speed < now);
  if (speed !== undefined) void tell({ type: "speed", speed });
}

let wanted: Place | undefined;
let isSeeking = false;

/** A drag asks faster than the lab need answer, so only the latest place waits. */
export async function seek(to: Place): Promise<void> {
  wanted = to;
  if (isSeeking) return;
  isSeeking = true;
  while (wanted !== undefined) {
    const next = wanted;
    wanted = undefined;
    await tell({ type: "seek", to: next });
  }
  isSeeking = false;
}
