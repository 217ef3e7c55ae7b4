// Where everything stands. Brokers are rows, so that a partition is a column and no wire has to cross a card: writers
// reach them from the left, readers from the right, and the controllers stand above.

import type { Size } from "../parts/use-size";
import type { RegionCast, Seat } from "./cast";
import { type Box, clamp, type Path, type Point, sum } from "./geometry";
import { fitsInColumns, nameWidth, type Shelving, shelve } from "./shelving";

export interface Placed {
  id: string;
  box: Box;
}

export interface PlacedSeat {
  seat: Seat;
  box: Box;
  /** It has room for a third line. */
  isFull: boolean;
}

export interface Side {
  heading: Box | null;
  /** For a hint, while nobody is on this side. */
  vacancy: Box | null;
  /** Those that are in no group have no frame. */
  blocks: { frame: Placed | null; seats: PlacedSeat[] }[];
}

export interface RegionLayout {
  cast: RegionCast;
  /** Only a lab of several regions has these two. */
  frame: Box | null;
  plate: Box | null;
  controllers: Placed[];
  topics: Box | null;
  racks: Placed[];
  brokers: Placed[];
  /** The left part of a broker's card, which the shelf leaves free. */
  headWidth: number;
  shelving: Shelving;
  writers: Side;
  readers: Side;
}

export interface PlacedMirror extends Placed {
  machine: string;
  /** Its target lies below its source. */
  isDown: boolean;
}

export interface PlacedWan {
  id: string;
  path: Path;
  /** The top of its tag: the middle, or for one that runs beside the frames, the right end. */
  tag: Point;
  isAside: boolean;
}

/** Runs between two neighbouring regions. */
export interface Border {
  path: Path;
  /** Those that cross it. */
  wans: string[];
}

export interface Layout extends Size {
  isTight: boolean;
  /** The room for wires on either side of the brokers. */
  gutter: number;
  regions: RegionLayout[];
  mirrors: PlacedMirror[];
  wans: PlacedWan[];
  borders: Border[];
}

interface Span {
  x: number;
  width: number;
}

export interface Grid {
  isTight: boolean;
  gutter: number;
  left: Span;
  middle: Span;
  right: Span;
}

export const SHELF_MARGIN = 5;
export const GROUP_HEAD = 42;

/** A broker of this height has its badges below its name, not beside it. */
export const TALL_BROKER = 44;
const FULL_SEAT = 56;
const SHORT_SEAT = 38;
const SEAT_LINE = 15;
export const LEAST_WIDTH = 640;
export const HEADING = 20;
export const TOPIC_LINE = 22;
const TOPICS_LABEL = 60;
const TALLY_WIDTH = 14;
/** Each for a wide picture and for a tight one. */
export const HEAD_WIDTHS = { tall: [168, 134], low: [176, 156], combined: [206, 140] } as const;
const RACK = { side: 5, above: 11, below: 4, gap: 8 };

function gridOf(size: Size, isCrowded: boolean): Grid {
  const isTight = size.width < 860;
  const margin = Math.max(isTight ? 8 : 16, Math.round((size.width - 1400) / 2));
  const width = size.width - 2 * margin;
  const left = Math.round(clamp(width * 0.165, 122, 210));
  const right = Math.round(clamp(width * 0.195, 148, 250));
  const gutter = Math.round(width * (isCrowded ? 0.07 : isTight ? 0.08 : 0.1));
  return {
    isTight,
    gutter,
    left: { x: margin, width: left },
    middle: { x: margin + left + gutter, width: width - left - right - 2 * gutter },
    right: { x: margin + width - right, width: right },
  };
}

function stack(
  groups: RegionCast["readers"],
  span: Span,
  start: number,
  seatHeight: number,
): { blocks: Side["blocks"]; end: number } {
  let y = start;
  const blocks = groups.map(({ group, seats }) => {
    const [from, inset, gap] = group === null ? [y, 0, 8] : [y, 4, 4];
    if (group !== null) y += GROUP_HEAD;
    const placed = seats.map((seat) => {
      const height = (seat.isOutside ? FULL_SEAT + SEAT_LINE : seatHeight) + (seat.hasLongName ? SEAT_LINE : 0);
      const box = { x: span.x + inset, y, width: span.width - 2 * inset, height };
      y += height + gap;
      return { seat, box, isFull: seat.isOutside || seatHeight === FULL_SEAT };
    });
    const frame = group === null ? null : { id: group, box: { ...span, y: from, height: y - from } };
    if (frame) y += 8;
    return { frame, seats: placed };
  });
  return { blocks, end: y - 8 };
}

/** Of one side's cards, without their heading. */
export function leastHeightOf(groups: RegionCast["readers"]): number {
  return stack(groups, { x: 0, width: 0 }, 0, SHORT_SEAT).end;
}

/** Stacks one side's cards about `middle`, with less on each if they would not fit between `top` and `bottom`. */
export function sideOf(groups: RegionCast["readers"], span: Span, top: number, middle: number, bottom: number): Side {
  const isVacant = groups.every(({ group, seats }) => group === null && seats.length === 0);
  const seatHeight = stack(groups, span, top + HEADING, FULL_SEAT).end <= bottom ? FULL_SEAT : SHORT_SEAT;
  const height = isVacant ? Math.min(76, bottom - top - HEADING) : stack(groups, span, 0, seatHeight).end;
  const y = Math.round(clamp(middle - height / 2, top + HEADING, bottom - height));
  return {
    heading: { ...span, y: y - HEADING, height: HEADING },
    vacancy: isVacant ? { ...span, y, height } : null,
    blocks: stack(groups, span, y, seatHeight).blocks,
  };
}

/** In the middle, or else from the brokers' left edge. */
export function controllersOf(
  ids: readonly string[],
  grid: Grid,
  y: number,
  height: number,
  isFlush = false,
): Placed[] {
  const { middle, isTight } = grid;
  const gap = isTight ? 8 : 16;
  const overhang = isTight && !isFlush ? 12 : 0;
  const width = Math.floor(Math.min(160, (middle.width + 2 * overhang - gap * (ids.length - 1)) / ids.length));
  const x = middle.x + (isFlush ? 0 : Math.round((middle.width - ids.length * (width + gap) + gap) / 2));
  return ids.map((id, place) => ({ id, box: { x: x + place * (width + gap), y, width, height } }));
}

type Rows = Pick<RegionLayout, "racks" | "brokers">;

export function stackRows(cast: RegionCast, span: Span, top: number, height: number, gap: number): Rows {
  const racks: Placed[] = [];
  const brokers: Placed[] = [];
  let y = top;
  for (const rack of cast.racks) {
    const from = y + RACK.gap;
    if (rack.name !== null) y = from + RACK.above;
    for (const id of rack.brokers) {
      brokers.push({ id, box: { ...span, y, height } });
      y += height + gap;
    }
    if (rack.name === null) continue;
    y += RACK.below - gap;
    racks.push({
      id: rack.name,
      box: { x: span.x - RACK.side, y: from, width: span.width + 2 * RACK.side, height: y - from },
    });
  }
  return { racks, brokers };
}

/** The brokers share the height from `top` to `bottom`, and go past it rather than become too low to read. */
function rowsOf(cast: RegionCast, span: Span, top: number, bottom: number): Rows {
  const count = sum(cast.racks.map((rack) => rack.brokers.length));
  const framed = cast.racks.filter((rack) => rack.name !== null).length;
  const room = bottom - top - framed * (RACK.above + RACK.below + RACK.gap);
  const gap = Math.round(clamp((room / count - 24) * 0.24, 3, framed > 0 ? 6 : 20));
  const least = cast.hasCombinedNodes ? 62 : 22;
  const height = Math.floor(clamp((room - gap * (count - Math.max(1, framed))) / count, least, count > 1 ? 88 : 112));
  return stackRows(cast, span, top, height, gap);
}

/** How many lines the topics' names take. */
export function topicLinesOf({ topics }: RegionCast, { middle }: Grid, shelfWidth: number, most: number): number {
  const namesWidth = sum(topics.map((topic) => nameWidth(topic) + TALLY_WIDTH)) + TOPICS_LABEL;
  return fitsInColumns(topics, shelfWidth) ? 1 : clamp(Math.ceil(namesWidth / middle.width), 1, most);
}

function bottomOf(boxes: readonly Box[]): number {
  return Math.max(0, ...boxes.map((box) => box.y + box.height));
}

/** `drop` lowers the nodes, to centre those that do not fill the height. */
function regionOf(cast: RegionCast, grid: Grid, top: number, bottom: number, drop: number): RegionLayout {
  const { middle, isTight } = grid;
  const isLow = bottom - top < 340;
  const controllers = controllersOf(cast.controllers, grid, top + drop + (isLow ? 16 : 20), isLow ? 38 : 46);
  const topicsTop =
    Math.max(top + drop, bottomOf(controllers.map(({ box }) => box))) + (controllers.length > 0 ? 15 : 0);
  const arrange = (lines: number): Rows & { headWidth: number; height: number; width: number } => {
    const rows = rowsOf(cast, middle, topicsTop + lines * TOPIC_LINE + 4, bottom);
    const height = rows.brokers[0]?.box.height ?? 0;
    const headWidth =
      HEAD_WIDTHS[cast.hasCombinedNodes ? "combined" : height < TALL_BROKER ? "low" : "tall"][isTight ? 1 : 0];
    return { ...rows, headWidth, height, width: middle.width - headWidth - SHELF_MARGIN };
  };
  const lines = topicLinesOf(cast, grid, arrange(1).width, isLow ? 2 : 3);
  const { racks, brokers, headWidth, width, height } = arrange(lines);
  const rowsEnd = Math.min(bottom, bottomOf(brokers.map(({ box }) => box)));
  const level = ((brokers[0]?.box.y ?? top) + rowsEnd) / 2;
  return {
    cast,
    frame: null,
    plate: null,
    controllers,
    topics: { ...middle, y: topicsTop, height: lines * TOPIC_LINE },
    racks,
    brokers,
    headWidth,
    shelving: shelve(cast, width, height),
    writers: sideOf([{ group: null, seats: cast.writers }], grid.left, top, level, bottom),
    readers: sideOf(cast.readers, grid.right, top, level, bottom),
  };
}

export function seatsOf(side: Side): PlacedSeat[] {
  return side.blocks.flatMap((block) => block.seats);
}

/** A lab of one region. */
export function layOut(cast: RegionCast, room: Size): Layout {
  const width = Math.max(room.width, LEAST_WIDTH);
  const isCrowded = sum(cast.topics.map((topic) => topic.partitions)) > 12 || cast.topics.length > 3;
  const grid = gridOf({ ...room, width }, isCrowded);
  const margin = grid.isTight ? 6 : 12;
  const [from, to] = [margin / 2, room.height - margin];
  const trial = regionOf(cast, grid, from, to, 0);
  const spare = to - bottomOf([...trial.brokers, ...trial.racks].map(({ box }) => box));
  const region = spare < 8 ? trial : regionOf(cast, grid, from, to, Math.floor(spare / 2));
  const frames = region.readers.blocks.flatMap((block) => block.frame ?? []);
  const things = [
    ...region.brokers,
    ...region.racks,
    ...frames,
    ...seatsOf(region.writers),
    ...seatsOf(region.readers),
  ];
  const height = Math.max(room.height, bottomOf(things.map(({ box }) => box)) + margin);
  const { isTight, gutter } = grid;
  return { width, height, isTight, gutter, regions: [region], mirrors: [], wans: [], borders: [] };
}
