// Where offsets lie along a strip.

import { count } from "../parts/format";
import type { Partition } from "../protocol";

/** As `logs.css` has it. */
const GUTTER = 104;
/** The labels on the right are longer than those on the left. */
const EDGE = 14;
/** The most that the lab gives of one window. */
const MOST_COLUMNS = 256;

export interface Geometry {
  /** The width of one offset. */
  pitch: number;
  /** Room on either side of the cells, for the labels of marks. */
  margin: number;
  columns: number;
}

export function geometryOf(partition: Partition, width: number): Geometry {
  const letters = Math.max(2, count(Math.max(0, ...partition.replicas.map((replica) => replica.end))).length);
  const [pitch, margin] = [letters > 5 ? 48 : 40, 54 + 6 * letters];
  return { pitch, margin, columns: clamp(Math.floor((width - GUTTER - EDGE - 2 * margin) / pitch), 1, MOST_COLUMNS) };
}

/** The geometry of the offsets in view. */
export interface Scale extends Geometry {
  from: number;
}

/** Of an offset's left border, or of the window's edge if it lies beyond that. */
export function columnOf(scale: Scale, offset: number): number {
  return clamp(offset - scale.from, 0, scale.columns);
}

export function leftOf(scale: Scale, offset: number): string {
  return `${scale.margin + columnOf(scale, offset) * scale.pitch}px`;
}

export function widthOf(scale: Scale, columns: number): string {
  return `${Math.max(0, columns) * scale.pitch}px`;
}

export function isBorderInView(scale: Scale, offset: number): boolean {
  return offset >= scale.from && offset <= scale.from + scale.columns;
}

export function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(most, value));
}
