// Tells a screen reader of new warnings, in one sentence every few seconds at most.

import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { isAtPresent, isPlaying } from "../lab/state";
import { plural, sentence } from "../parts/format";

const REST_MS = 5000;

export type Announce = (warnings: readonly string[]) => void;

/** What a viewer finds by scrubbing is no news, and is not announced. */
export function useAnnouncer(): [string, Announce] {
  const [announcement, setAnnouncement] = useState("");
  const queue = useRef<{ first?: string; count: number; timer?: number }>({ count: 0 }).current;
  useEffect(() => () => window.clearTimeout(queue.timer), []);

  const announce = useCallback<Announce>((warnings) => {
    function speak(): void {
      const { first, count } = queue;
      Object.assign(queue, { first: undefined, count: 0, timer: undefined });
      const more = count > 1 ? ` And ${plural(count - 1, "more warning")}.` : "";
      setAnnouncement(first === undefined ? "" : `Warning: ${sentence(first)}.${more}`);
      if (first !== undefined) queue.timer = window.setTimeout(speak, REST_MS);
    }
    const [first] = warnings;
    if (first === undefined || !(isAtPresent.peek() || isPlaying.peek())) return;
    queue.first ??= first;
    queue.count += warnings.length;
    if (queue.timer === undefined) speak();
  }, []);
  return [announcement, announce];
}
