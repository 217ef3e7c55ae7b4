// A client that turns up in another region glides there from where it was.

import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { take } from "../lab/state";
import { prefersStillness } from "../parts/motion";
import type { Box } from "./geometry";

const GLIDE_MS = 900;
/** A card that has been out of the picture for longer simply appears. */
const MEMORY_MS = 3000;

const left = new Map<string, { region: string; box: Box; take: number }>();

/** `who` is the same in both regions. */
export function useGlide(card: RefObject<HTMLElement | null>, who: string, region: string, box: Box): void {
  useLayoutEffect(() => {
    const [last, own] = [left.get(who), { region, box, take: take.peek() }];
    left.set(who, own);
    if (last && last.region !== region && last.take === own.take && !prefersStillness.peek()) {
      const from = { translate: `${last.box.x - box.x}px ${last.box.y - box.y}px`, zIndex: 2 };
      card.current?.animate([from, { translate: "0 0", zIndex: 2 }], { duration: GLIDE_MS, easing: "ease-in-out" });
    }
    return () => void setTimeout(() => left.get(who) === own && left.delete(who), MEMORY_MS);
  }, [who, region, box]);
}
