import { computed } from "@preact/signals";
import { clock, frame } from "../lab/state";
import type { Asking } from "../lab/use-answer";

const cursorMs = computed(() => clock.value?.cursorMs ?? 0);

/** Messages are sent and arrive between frames too. */
export const AT_THE_CURSOR: Asking = { follows: [frame, cursorMs], restMs: 250 };
