// Makes a strip one stop of the Tab key, inside which the arrows go from cell to cell and pan at the edges.

import type { HTMLAttributes, RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Cell, Strip } from "../protocol";
import { clamp } from "./geometry";
import type { Spot } from "./replica-row";

function lanesOf(strip: Strip | undefined): Cell[][] {
  return strip?.rows.flatMap((row) => [row.cells, row.truncated]) ?? [];
}

/** In the same lane if that has any cell in view, and else in the first that does. */
function nearest(lanes: readonly Cell[][], spot: Spot): Spot | undefined {
  const lane = lanes[spot.lane]?.length ? spot.lane : lanes.findIndex((cells) => cells.length > 0);
  const offsets = lanes[lane]?.map((cell) => cell.offset) ?? [];
  const [offset] = offsets.sort((one, other) => Math.abs(one - spot.offset) - Math.abs(other - spot.offset));
  return offset === undefined ? undefined : { lane, offset };
}

function aim(key: string, { lane, offset }: Spot, lanes: readonly Cell[][], columns: number): Spot | undefined {
  const filled = lanes.flatMap((cells, place) => (cells.length > 0 ? [place] : []));
  const steps: Record<string, Spot> = {
    ArrowLeft: { lane, offset: offset - 1 },
    ArrowRight: { lane, offset: offset + 1 },
    ArrowUp: { lane: filled.filter((other) => other < lane).pop() ?? lane, offset },
    ArrowDown: { lane: filled.find((other) => other > lane) ?? lane, offset },
    PageUp: { lane, offset: offset - columns },
    PageDown: { lane, offset: offset + columns },
    Home: { lane, offset: 0 },
    End: { lane, offset: Number.MAX_SAFE_INTEGER },
  };
  return steps[key];
}

export interface Roving {
  tabStop: Spot | undefined;
  handlers: HTMLAttributes<HTMLDivElement>;
}

/** `hold` keeps the window at an offset while the keyboard is in it, and lets go with `null`. */
export function useRoving(
  box: RefObject<HTMLElement | null>,
  strip: Strip | undefined,
  columns: number,
  panTo: (from: number) => void,
  hold: (from: number | null) => void,
): Roving {
  const [cursor, setCursor] = useState<Spot>({ lane: 0, offset: Number.MAX_SAFE_INTEGER });
  const awaited = useRef<Spot | null>(null);
  const lanes = lanesOf(strip);

  useLayoutEffect(() => {
    const spot = awaited.current;
    if (!spot || !strip || spot.offset < strip.from || spot.offset >= strip.from + columns) return;
    awaited.current = null;
    const found = nearest(lanes, spot);
    const slot = box.current?.querySelector<HTMLElement>(
      `[data-lane="${found?.lane}"][data-offset="${found?.offset}"]`,
    );
    if (box.current?.contains(document.activeElement)) slot?.focus();
  });

  const handlers: HTMLAttributes<HTMLDivElement> = {
    onKeyDown: (event) => {
      const isPlain = !event.altKey && !event.ctrlKey && !event.metaKey;
      const aimed = isPlain && aim(event.key, awaited.current ?? cursor, lanes, columns);
      if (!aimed || !strip) return;
      event.preventDefault();
      const spot = { lane: aimed.lane, offset: clamp(aimed.offset, strip.extent.from, strip.extent.to - 1) };
      awaited.current = spot;
      setCursor(spot);
      const from = clamp(strip.from, spot.offset - columns + 1, spot.offset);
      if (from === strip.from) return;
      // The focused cell may leave with the old window.
      event.currentTarget.focus({ preventScroll: true });
      hold(from);
      panTo(from);
    },
    onFocusIn: ({ target }) => {
      if (!(target instanceof HTMLElement) || target.dataset.lane === undefined) return;
      setCursor({ lane: Number(target.dataset.lane), offset: Number(target.dataset.offset) });
    },
    onKeyUp: ({ key }) => {
      if (strip && (key === "Tab" || key.startsWith("Arrow")) && !awaited.current) hold(strip.from);
    },
    onFocusOut: ({ currentTarget, relatedTarget }) => {
      if (!(relatedTarget instanceof Node && currentTarget.contains(relatedTarget))) hold(null);
    },
  };
  return { tabStop: nearest(lanes, cursor), handlers };
}
