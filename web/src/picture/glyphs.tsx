// The picture's own symbols. The legend draws them with the same components.

import type { JSX } from "preact";
import { classes } from "../parts/format";
import type { Purpose } from "../protocol";

const SIGNS = {
  broker: "M2.5 2.5h11v4.5h-11zM2.5 9h11v4.5h-11zM5 4.75h.1M5 11.25h.1",
  controller: "M8 1.8l5.4 3.1v6.2L8 14.2l-5.4-3.1V4.9z",
  active: "M2.5 12.5l-.7-8L5.3 7.5 8 2.8l2.7 4.7 3.5-3-.7 8z",
  producer: "M7.5 3h-5v10h5M6 8h8M11 5l3 3-3 3",
  consumer: "M8.5 3h5v10h-5M2 8h8M7 5l3 3-3 3",
  processor: "M2.5 5h10M10 2.5L12.5 5 10 7.5M13.5 11h-10M6 8.5L3.5 11 6 13.5",
  streams: "M2 5c2-2.4 4-2.4 6 0s4 2.4 6 0M2 11c2-2.4 4-2.4 6 0s4 2.4 6 0",
  registry: "M3.5 2.5h9v11h-9zM6 5.5h4M6 8h4M6 10.5h2",
  outside: "M5.5 1.8v3M10.5 1.8v3M3.5 5h9v2.5a4.5 4.5 0 0 1-9 0zM8 12v2.5",
  down: "M3.5 3.5l9 9M12.5 3.5l-9 9",
  paused: "M5.5 3v10M10.5 3v10",
  fenced: "M4 2.5v11M8 2.5v11M12 2.5v11M2 6h12M2 10.5h12",
  cut: "M5.5 5.8L14 12.5M5.5 10.2L14 3.5M4 2.5a2 2 0 1 0 0 4 2 2 0 0 0 0-4M4 9.5a2 2 0 1 0 0 4 2 2 0 0 0 0-4",
  slow: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M8 4.8V8l2.3 1.5",
  stalled: "M2 4h12v8.5H2zM2 4.5l6 4.5 6-4.5",
  wan: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M2 8h12M8 2c-3.2 3-3.2 9 0 12M8 2c3.2 3 3.2 9 0 12",
  heading: "M2.5 8h10M9 4.5L12.5 8 9 11.5",
} satisfies Record<string, string>;

export type SignName = keyof typeof SIGNS;

export function Sign({ name, turn }: { name: SignName; turn?: number }): JSX.Element {
  return (
    <svg
      class={`icon picture-sign-${name}`}
      viewBox="0 0 16 16"
      aria-hidden="true"
      style={turn ? { rotate: `${Math.round(turn)}deg` } : {}}
    >
      <path d={SIGNS[name]} />
    </svg>
  );
}

/** About the origin. */
export const MESSAGE_SHAPES: Record<Purpose, string> = {
  write: "M-4.5-3.5h9v7h-9z",
  replicate: "M0-5.2L5.2 0 0 5.2-5.2 0z",
  read: "M0-4.2a4.2 4.2 0 1 0 0 8.4 4.2 4.2 0 0 0 0-8.4z",
  coordinate: "M0-5L5 4H-5z",
  control: "M-1.7-5h3.4v3.3H5v3.4H1.7V5h-3.4V1.7H-5v-3.4h3.3z",
};

interface ShapeProps {
  purpose: Purpose;
  isReply?: boolean;
  /** From a mirror or to one. */
  isMirrored?: boolean;
}

export function MessageShape({ purpose, isReply, isMirrored }: ShapeProps): JSX.Element {
  return (
    <svg
      class={classes("picture-shape", `picture-${purpose}`, isMirrored && "is-mirrored")}
      viewBox="-7 -7 14 14"
      aria-hidden="true"
    >
      <path class={classes("picture-message", isReply && "is-reply")} d={MESSAGE_SHAPES[purpose]} />
    </svg>
  );
}

export const STANDINGS = {
  leader: "leader",
  follower: "in sync",
  behind: "out of sync",
  eligible: "ELR",
  offline: "offline",
  stale: "stale leader",
} satisfies Record<string, string>;

/** How a replica is drawn. */
export type Standing = keyof typeof STANDINGS;

export function ReplicaShape({ standing }: { standing: Standing }): JSX.Element {
  return <span class={`picture-chip is-sample is-${standing}`} aria-hidden="true" />;
}
