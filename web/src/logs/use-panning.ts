// Moves a strip's window by wheel and by drag.

import type { HTMLAttributes } from "preact";
import { useRef } from "preact/hooks";
import type { Scale } from "./geometry";

/** A press that moves less than this is a click. */
const DRAG_PIXELS = 5;

interface Press {
  x: number;
  from: number;
  slot: HTMLElement | null;
  isDrag: boolean;
}

/** `from` is where the window was last asked to be, which the answers may lag behind. */
export function usePanning(scale: Scale, from: number, panTo: (from: number) => void): HTMLAttributes<HTMLDivElement> {
  const press = useRef<Press | null>(null);
  const wheeledPixels = useRef(0);
  return {
    onWheel: (event) => {
      const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
      if (!isSideways && !event.shiftKey) return;
      event.preventDefault();
      wheeledPixels.current += (isSideways ? event.deltaX : event.deltaY) * (event.deltaMode === 0 ? 1 : scale.pitch);
      const columns = Math.trunc(wheeledPixels.current / scale.pitch);
      wheeledPixels.current -= columns * scale.pitch;
      if (columns !== 0) panTo(from + columns);
    },
    onPointerDown: (event) => {
      const slot = event.target instanceof Element ? event.target.closest<HTMLElement>(".logs-slot") : null;
      press.current = event.button === 0 ? { x: event.clientX, from, slot, isDrag: false } : null;
    },
    onPointerMove: (event) => {
      const begun = event.buttons === 1 ? press.current : null;
      if (!begun || (!begun.isDrag && Math.abs(event.clientX - begun.x) < DRAG_PIXELS)) return;
      if (!begun.isDrag) event.currentTarget.setPointerCapture(event.pointerId);
      begun.isDrag = true;
      panTo(begun.from + Math.round((begun.x - event.clientX) / scale.pitch));
    },
    onPointerUp: (event) => {
      const { slot, isDrag } = press.current ?? {};
      press.current = null;
      // A log that grows moves the pressed cell away from under the pointer, and the browser then sends it no click.
      if (!isDrag && event.target instanceof Node && !slot?.contains(event.target)) slot?.click();
    },
  };
}
