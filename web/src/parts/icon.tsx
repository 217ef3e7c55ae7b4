// The page's icons. They are decoration: whatever one stands beside says the same in words.

import type { JSX } from "preact";
import type { Tone } from "../protocol";

const PATHS = {
  play: "M5 3l8 5-8 5z",
  pause: "M5.5 3v10M10.5 3v10",
  next: "M4 3.5l6 4.5-6 4.5zM12.5 3.5v9",
  previous: "M12 3.5L6 8l6 4.5zM3.5 3.5v9",
  left: "M10 3.5L5.5 8 10 12.5",
  right: "M6 3.5L10.5 8 6 12.5",
  down: "M3.5 6L8 10.5 12.5 6",
  downwards: "M8 2.5v11M4 9.5l4 4 4-4",
  rewind: "M3 3v3.5h3.5M3.3 6.3A5 5 0 1 1 3.2 9.5",
  close: "M4 4l8 8M12 4l-8 8",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.5 10.5l3 3",
  zoomIn: "M7 1.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11M11 11l3.5 3.5M4.8 7h4.4M7 4.8v4.4",
  zoomOut: "M7 1.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11M11 11l3.5 3.5M4.8 7h4.4",
  lock: "M4 7.5h8v6H4zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5",
  copy: "M5.5 5.5h8v8h-8zM10.5 3v-.5h-8v8H3",
  theme: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2v12M8 5l4.5-1M8 8.5L14 7M8 12l5.5-1.5",
  bolt: "M9 2L4 9h3.5L7 14l5-7H8.5z",
  store: "M3 4c0-2.6 10-2.6 10 0v8c0 2.6-10 2.6-10 0zM3 4c0 2.6 10 2.6 10 0",
  plain: "M8 6.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3",
  good: "M3.5 8.5l3 3 6-7",
  warning: "M8 2.5l6 11H2zM8 7v3M8 11.7v.1",
  bad: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4",
} satisfies Record<string, string> & Record<Tone, string>;

export function Icon({ name }: { name: keyof typeof PATHS }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
