// Where everything stands in a lab of several regions. Each is a frame, and they lie one below another, with their
// wide-area links and mirrors between them. The sites of a stretched cluster share one set of partition columns.

import type { Size } from "../parts/use-size";
import type { Cast, RegionCast } from "./cast";
import { type Box, clamp, rounded, sum } from "./geometry";
import {
  type Border,
  controllersOf,
  type Grid,
  HEAD_WIDTHS,
  HEADING,
  type Layout,
  LEAST_WIDTH,
  leastHeightOf,
  type PlacedMirror,
  type PlacedWan,
  type RegionLayout,
  SHELF_MARGIN,
  type Side,
  sideOf,
  stackRows,
  TALL_BROKER,
  TOPIC_LINE,
  topicLinesOf,
} from "./layout";
import { TAG_HEIGHT } from "./places";
import { shelve } from "./shelving";

/** The room between two frames: of clusters, where the mirrors stand, and of sites. */
const GAPS = { clusters: 54, sites: 32 };
const EDGE = 6;
/** Beside the frames of sites, for a link that passes one of them. */
const RAIL = 9;
const PADDING = 6;
const PLATE = 40;
const MIRROR_HEIGHT = 38;
/** From the roomiest to the most cramped. */
const EASES = Array.from({ length: 21 }, (_, step) => 1 - step / 20);

function gridOf(width: number, inset: number): Grid {
  const isTight = width < 860;
  const margin = inset + Math.max(isTight ? 6 : 12, Math.round((width - 1400) / 2));
  const inner = width - 2 * margin;
  const left = Math.round(clamp(inner * 0.16, 114, 210));
  const right = Math.round(clamp(inner * 0.19, 140, 250));
  const gutter = Math.round(inner * (isTight ? 0.058 : 0.085));
  return {
    isTight,
    gutter,
    left: { x: margin, width: left },
    middle: { x: margin + left + gutter, width: inner - left - right - 2 * gutter },
    right: { x: margin + inner - right, width: right },
  };
}

type Nodes = Pick<RegionLayout, "controllers" | "topics" | "racks" | "brokers" | "headWidth" | "shelving">;

/** The middle of a frame, from `top` down to `end`. */
function nodesOf(cast: RegionCast, grid: Grid, isSite: boolean, ease: number, top: number): Nodes & { end: number } {
  const eased = (least: number, most: number): number => Math.round(least + (most - least) * ease);
  const { middle, isTight } = grid;
  const height = Math.max(eased(22, 68), cast.hasCombinedNodes ? 62 : 0);
  const headWidth =
    HEAD_WIDTHS[cast.hasCombinedNodes ? "combined" : height < TALL_BROKER ? "low" : "tall"][isTight ? 1 : 0];
  const shelfWidth = middle.width - headWidth - SHELF_MARGIN;
  const hasBrokers = cast.racks.length > 0;

  // Above several controllers, their arrows need room.
  let y = top + (cast.controllers.length > 1 ? eased(13, 20) : 0);
  const controllers = controllersOf(cast.controllers, grid, y, eased(37, 46), isSite);
  if (controllers.length > 0) y += eased(37, 46) + (hasBrokers ? eased(13, 16) : 0);
  const topics = isSite ? null : { ...middle, y, height: topicLinesOf(cast, grid, shelfWidth, 2) * TOPIC_LINE };
  y += topics?.height ?? 0;
  const { racks, brokers } = stackRows(cast, middle, y, height, eased(3, 10));
  const end = Math.max(y, ...[...racks, ...brokers].map(({ box }) => box.y + box.height));
  const shelving = shelve(cast, shelfWidth, Math.min(height, TALL_BROKER));
  return { controllers, topics, racks, brokers, headWidth, shelving, end };
}

/** Gives what is spare to the lowest first, of those that can use it. */
function levelled(needs: readonly number[], canGrow: readonly boolean[], room: number): number[] {
  const at = (level: number): number[] => needs.map((need, place) => (canGrow[place] ? Math.max(need, level) : need));
  let level = room;
  while (level > 0 && sum(at(level)) > room) level -= 1;
  return at(level);
}

/** A mirror touches the frame of its target, where its machine is: downwards on the right, and upwards on the left. */
function mirrorsOf(cast: Cast, frames: ReadonlyMap<string, Box>, grid: Grid): PlacedMirror[] {
  const { middle, gutter, isTight } = grid;
  const width = isTight ? 224 : 290;
  return cast.mirrors.flatMap(({ id, machine, source, target }) => {
    const [from, to] = [frames.get(source), frames.get(target)];
    if (!from || !to) return [];
    const isDown = from.y < to.y;
    const trunk = Math.round(isDown ? middle.x + middle.width + gutter * 0.62 : middle.x - gutter * 0.62);
    const y = isDown ? to.y + 1 - MIRROR_HEIGHT : to.y + to.height - 1;
    return [{ id, machine, isDown, box: { x: trunk - width / 2, y, width, height: MIRROR_HEIGHT } }];
  });
}

function wansOf(cast: Cast, frames: ReadonlyMap<string, Box>, grid: Grid, gap: number): PlacedWan[] {
  return cast.wans.flatMap(({ id, from, to }): PlacedWan[] => {
    const [upper, lower] = [frames.get(from), frames.get(to)];
    if (!upper || !lower) return [];
    const below = upper.y + upper.height;
    const y = below + (gap - TAG_HEIGHT) / 2;
    if (lower.y - below <= gap) {
      const x = Math.round(grid.middle.x + grid.middle.width / 2);
      return [{ id, path: [below, lower.y].map((y) => ({ x, y })), tag: { x, y }, isAside: false }];
    }
    const [edge, x] = [upper.x + upper.width, upper.x + upper.width + RAIL];
    const [start, end] = [below - 22, lower.y + 22];
    const corners = [
      { x: edge, y: start },
      { x, y: start },
      { x, y: end },
      { x: edge, y: end },
    ];
    return [{ id, path: rounded(corners, 7), tag: { x: x + 3, y }, isAside: true }];
  });
}

/** Between two clusters it steps round the mirrors, so that each stays on its target's side. */
function bordersOf(cast: Cast, frames: readonly Box[], grid: Grid, gap: number): Border[] {
  const rank = (name: string): number => cast.regions.findIndex((region) => region.name === name);
  const swing = cast.isStretched ? 0 : gap / 2 - 8;
  const x = grid.middle.x + grid.middle.width / 2;
  const reach = grid.isTight ? 60 : 110;
  return frames.slice(1).map((lower, place) => {
    const y = lower.y - gap / 2;
    const corners = [
      { x: lower.x, y: y + swing },
      { x: x - reach, y: y + swing },
      { x: x + reach, y: y - swing },
      { x: lower.x + lower.width, y: y - swing },
    ];
    const wans = cast.wans.filter(({ from, to }) => rank(from) >= 0 && rank(from) <= place && place < rank(to));
    return { path: rounded(corners, 12), wans: wans.map(({ id }) => id) };
  });
}

export function layOutRegions(cast: Cast, room: Size): Layout {
  const { isStretched } = cast;
  const width = Math.max(room.width, LEAST_WIDTH);
  const inset = EDGE + (isStretched ? RAIL : 0);
  const grid = gridOf(width, inset);
  const gap = isStretched ? GAPS.sites : GAPS.clusters;
  const heading = isStretched ? 0 : HEADING;
  const writersOf = (region: RegionCast): RegionCast["readers"] => [{ group: null, seats: region.writers }];

  // The names above the columns of a stretched cluster stand once, above all its sites.
  const [first] = cast.regions;
  const shelfWidth = first ? grid.middle.width - nodesOf(first, grid, true, 0, 0).headWidth - SHELF_MARGIN : 0;
  const names = isStretched && first ? topicLinesOf(first, grid, shelfWidth, 2) * TOPIC_LINE : 0;
  const top = EDGE + names;

  const free = room.height - top - EDGE - gap * (cast.regions.length - 1);
  const needsAt = (ease: number): number[] =>
    cast.regions.map((region) => {
      const writers = PLATE + (region.writers.length > 0 ? heading + leastHeightOf(writersOf(region)) : 0);
      const readers = heading + leastHeightOf(region.readers);
      return 2 * PADDING + Math.max(nodesOf(region, grid, isStretched, ease, 0).end, writers, readers);
    });
  const ease = EASES.find((ease) => sum(needsAt(ease)) <= Math.max(free, sum(needsAt(0)))) ?? 0;
  const hasBrokers = cast.regions.map((region) => region.racks.length > 0);
  const heights = levelled(needsAt(ease), hasBrokers, free);

  const regions = cast.regions.map((region, place): RegionLayout & { frame: Box } => {
    const y = top + sum(heights.slice(0, place)) + gap * place;
    const frame = { x: inset, y, width: width - 2 * inset, height: heights[place] ?? 0 };
    const [from, to] = [y + PADDING, y + frame.height - PADDING];
    const spare = to - nodesOf(region, grid, isStretched, ease, from).end;
    const { end, ...nodes } = nodesOf(region, grid, isStretched, ease, from + Math.floor(spare / 2));
    const level = ((nodes.brokers[0]?.box.y ?? from) + end) / 2;
    const side = (groups: RegionCast["readers"], span: Grid["left"], start: number): Side => {
      const own = sideOf(groups, span, start + heading - HEADING, level, to);
      const shared = place === 0 ? { ...span, y: EDGE + 1, height: HEADING } : null;
      return isStretched ? { ...own, heading: shared, vacancy: null } : own;
    };
    return {
      ...nodes,
      cast: region,
      frame,
      plate: {
        x: grid.left.x,
        y: from,
        width: grid.left.width + Math.round(grid.gutter * (isStretched ? 0.6 : 0.3)),
        height: PLATE - 2,
      },
      topics: isStretched && place === 0 ? { ...grid.middle, y: EDGE - 1, height: names } : nodes.topics,
      writers: side(writersOf(region), grid.left, from + PLATE),
      readers: side(region.readers, grid.right, from),
    };
  });

  const frames = new Map(regions.map(({ cast, frame }) => [cast.name, frame]));
  return {
    width,
    height: top + sum(heights) + gap * (regions.length - 1) + EDGE,
    isTight: grid.isTight,
    gutter: grid.gutter,
    regions,
    mirrors: mirrorsOf(cast, frames, grid),
    wans: wansOf(cast, frames, grid, gap),
    borders: bordersOf(cast, [...frames.values()], grid, gap),
  };
}
