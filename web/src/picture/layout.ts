// Where everything stands. Brokers are rows, so that a partition is a column and no wire has to cross a card: writers
// reach them from the left, readers from the right, and the controllers stand above. Regions lie one below another.

import type { Size } from "../parts/use-size";
import type { RegionCast, Seat } from "./cast";
import { type Box, clamp, sum } from "./geometry";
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
  heading: Box;
  /** For a hint, while nobody is on this side. */
  vacancy: Box | null;
  /** Those that are in no group have no frame. */
  blocks: { frame: Placed | null; seats: PlacedSeat[] }[];
}

export interface RegionLayout {
  cast: RegionCast;
  frame: Box | null;
  controllers: Placed[];
  topics: Box;
  racks: Placed[];
  brokers: Placed[];
  /** The left part of a broker's card, which the shelf leaves free. */
  headWidth: number;
  shelving: Shelving;
  writers: Side;
  readers: Side;
}

export interface Layout extends Size {
  isTight: boolean;
  /** The room for wires on either side of the brokers. */
  gutter: number;
  regions: RegionLayout[];
}

interface Span {
  x: number;
  width: number;
}

interface Grid {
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
const LEAST_WIDTH = 640;
const LEAST_REGION_HEIGHT = 280;
const REGION_HEAD = 22;
const HEADING = 20;
const TOPIC_LINE = 22;
const TOPICS_LABEL = 60;
const TALLY_WIDTH = 14;
/** Each for a wide picture and for a tight one. */
const HEAD_WIDTHS = { tall: [168, 134], low: [176, 156], combined: [206, 140] } as const;
const RACK = { side: 5, above: 11, below: 4, gap: 8 };

function gridOf(size: Size, isCrowded: boolean, inset: number): Grid {
  const isTight = size.width < 860;
  const margin = inset + Math.max(isTight ? 8 : 16, Math.round((size.width - 1400) / 2));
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

/** Stacks one side's cards about `middle`, with less on each if they would not fit between `top` and `bottom`. */
function sideOf(groups: RegionCast["readers"], span: Span, top: number, middle: number, bottom: number): Side {
  const stack = (start: number, seatHeight: number): { blocks: Side["blocks"]; end: number } => {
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
  };
  const isVacant = groups.every(({ group, seats }) => group === null && seats.length === 0);
  const seatHeight = stack(top + HEADING, FULL_SEAT).end <= bottom ? FULL_SEAT : SHORT_SEAT;
  const height = isVacant ? 76 : stack(0, seatHeight).end;
  const y = Math.round(clamp(middle - height / 2, top + HEADING, bottom - height));
  return {
    heading: { ...span, y: y - HEADING, height: HEADING },
    vacancy: isVacant ? { ...span, y, height } : null,
    blocks: stack(y, seatHeight).blocks,
  };
}

function controllersOf(ids: readonly string[], { middle, isTight }: Grid, y: number, height: number): Placed[] {
  const gap = isTight ? 8 : 16;
  const overhang = isTight ? 12 : 0;
  const width = Math.floor(Math.min(160, (middle.width + 2 * overhang - gap * (ids.length - 1)) / ids.length));
  const x = middle.x + Math.round((middle.width - ids.length * (width + gap) + gap) / 2);
  return ids.map((id, place) => ({ id, box: { x: x + place * (width + gap), y, width, height } }));
}

/** The brokers share the height from `top` to `bottom`, and go past it rather than become too low to read. */
function rowsOf(cast: RegionCast, span: Span, top: number, bottom: number): Pick<RegionLayout, "racks" | "brokers"> {
  const count = sum(cast.racks.map((rack) => rack.brokers.length));
  const framed = cast.racks.filter((rack) => rack.name !== null).length;
  const room = bottom - top - framed * (RACK.above + RACK.below + RACK.gap);
  const gap = Math.round(clamp((room / count - 24) * 0.24, 3, framed > 0 ? 6 : 20));
  const least = cast.hasCombinedNodes ? 62 : 22;
  const height = Math.floor(clamp((room - gap * (count - Math.max(1, framed))) / count, least, count > 1 ? 88 : 112));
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

function bottomOf(boxes: readonly Box[]): number {
  return Math.max(0, ...boxes.map((box) => box.y + box.height));
}

/** `drop` lowers the nodes, to centre those that do not fill the height. */
function regionOf(
  cast: RegionCast,
  grid: Grid,
  top: number,
  bottom: number,
  drop: number,
): Omit<RegionLayout, "frame"> {
  const { middle, isTight } = grid;
  const isLow = bottom - top < 340;
  const controllers = controllersOf(cast.controllers, grid, top + drop + (isLow ? 16 : 20), isLow ? 38 : 46);
  const topicsTop =
    Math.max(top + drop, bottomOf(controllers.map(({ box }) => box))) + (controllers.length > 0 ? 15 : 0);
  const arrange = (lines: number): ReturnType<typeof rowsOf> & { headWidth: number; height: number; width: number } => {
    const rows = rowsOf(cast, middle, topicsTop + lines * TOPIC_LINE + 4, bottom);
    const height = rows.brokers[0]?.box.height ?? 0;
    const headWidth =
      HEAD_WIDTHS[cast.hasCombinedNodes ? "combined" : height < TALL_BROKER ? "low" : "tall"][isTight ? 1 : 0];
    return { ...rows, headWidth, height, width: middle.width - headWidth - SHELF_MARGIN };
  };
  const namesWidth = sum(cast.topics.map((topic) => nameWidth(topic) + TALLY_WIDTH)) + TOPICS_LABEL;
  const lines = fitsInColumns(cast.topics, arrange(1).width)
    ? 1
    : clamp(Math.ceil(namesWidth / middle.width), 1, isLow ? 2 : 3);
  const { racks, brokers, headWidth, width, height } = arrange(lines);
  const rowsEnd = Math.min(bottom, bottomOf(brokers.map(({ box }) => box)));
  const level = ((brokers[0]?.box.y ?? top) + rowsEnd) / 2;
  return {
    cast,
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

export function layOut(casts: readonly RegionCast[], room: Size): Layout {
  const width = Math.max(room.width, LEAST_WIDTH);
  const isFramed = casts.length > 1;
  const isCrowded = casts.some(
    (cast) => sum(cast.topics.map((topic) => topic.partitions)) > 12 || cast.topics.length > 3,
  );
  const grid = gridOf({ ...room, width }, isCrowded, isFramed ? 8 : 0);
  const share = Math.max(Math.floor(room.height / casts.length), isFramed ? LEAST_REGION_HEIGHT : 0);
  const margin = grid.isTight ? 6 : 12;
  let y = 0;
  const regions = casts.map((cast) => {
    const top = y;
    const below = margin + (isFramed ? 4 : 0);
    const [from, to] = [top + (isFramed ? REGION_HEAD : margin / 2), top + share - below];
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
    y = Math.max(top + share, bottomOf(things.map(({ box }) => box)) + below);
    return { ...region, frame: isFramed ? { x: 6, y: top + 10, width: width - 12, height: y - top - 14 } : null };
  });
  return { width, height: y, isTight: grid.isTight, gutter: grid.gutter, regions };
}
