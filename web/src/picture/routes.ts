// The way from one machine to another. Wires, faults and messages all take it, so they lie on one another.

import { append } from "../parts/steady";
import type { Purpose } from "../protocol";
import { type Box, curve, type Path, type Point, rounded } from "./geometry";
import { type Layout, seatsOf } from "./layout";

/** In the order in which routes are worked out. */
const KINDS = ["mirror", "writer", "reader", "controller", "broker"] as const;

export interface Stop {
  key: string;
  kind: (typeof KINDS)[number];
  box: Box;
}

/** From the controllers to the line that runs along below them. */
const BUS_DROP = 8;
const SPINE_DISTANCE = 14;

const leftOf = (box: Box, share = 0.5): Point => ({ x: box.x, y: Math.round(box.y + box.height * share) });
const rightOf = (box: Box, share = 0.5): Point => ({ ...leftOf(box, share), x: box.x + box.width });

function across(from: Point, to: Point): Path {
  const x = (from.x + to.x) / 2;
  return curve(from, { x, y: from.y }, { x, y: to.y }, to);
}

/** From the upper to the lower. The further apart they are, the further it swings out. */
function beside(upper: Box, lower: Box, gutter: number, side: -1 | 1): Path {
  const edge = side > 0 ? rightOf : leftOf;
  const [from, to] = [edge(upper, 0.72), edge(lower, 0.28)];
  const x = from.x + side * gutter * (0.16 + 0.74 * (1 - Math.exp((from.y - to.y) / 170)));
  return curve(from, { x, y: from.y }, { x, y: to.y }, to);
}

/** From the left to the right. */
function above(left: Box, right: Box): Path {
  const isNeighbour = right.x - left.x < 1.5 * left.width;
  const [inset, rise] = isNeighbour ? [0.24, 12] : [0.5, 21];
  const from = { x: left.x + left.width * (1 - inset), y: left.y };
  const to = { x: right.x + right.width * inset, y: right.y };
  const lean = isNeighbour ? 8 : 14;
  return curve(from, { x: from.x + lean, y: from.y - rise }, { x: to.x - lean, y: to.y - rise }, to);
}

function downTheSpine(controller: Box, broker: Box): Path {
  const from = { x: Math.round(controller.x + controller.width / 2), y: controller.y + controller.height };
  const to = leftOf(broker, 0.24);
  const [x, y] = [broker.x - SPINE_DISTANCE, from.y + BUS_DROP];
  return rounded([from, { x: from.x, y }, { x, y }, { x, y: to.y }, to], 8);
}

/** Straight up or down the gutter that the mirror stands over, and then across. */
function upTheTrunk(mirror: Box, other: Box): Path {
  const x = mirror.x + mirror.width / 2;
  const to = (x < other.x ? leftOf : rightOf)(other, 0.62);
  return rounded([{ x, y: to.y < mirror.y ? mirror.y : mirror.y + mirror.height }, { x, y: to.y }, to], 12);
}

/** Between the controllers of two regions. */
function alongTheSpine(upper: Box, lower: Box, spine: number): Path {
  const from = { x: Math.round(upper.x + upper.width / 2), y: upper.y + upper.height };
  const y = from.y + BUS_DROP;
  const start = [from, { x: from.x, y }, { x: spine, y }];
  if (lower.x - spine <= SPINE_DISTANCE) return rounded([...start, { ...leftOf(lower), x: spine }, leftOf(lower)], 8);
  const to = { x: Math.round(lower.x + lower.width / 2), y: lower.y + lower.height };
  return rounded([...start, { x: spine, y: to.y + BUS_DROP }, { x: to.x, y: to.y + BUS_DROP }, to], 8);
}

function pathOf(from: Stop, to: Stop, layout: Layout, isControl: boolean): Path {
  const order = KINDS.indexOf(from.kind) - KINDS.indexOf(to.kind) || from.box.y - to.box.y || from.box.x - to.box.x;
  if (order > 0) return pathOf(to, from, layout, isControl).toReversed();
  if (from.kind === "mirror") return upTheTrunk(from.box, to.box);
  if (from.kind === "writer") return across(rightOf(from.box), leftOf(to.box));
  if (from.kind === "reader") return across(leftOf(from.box), rightOf(to.box));
  if (from.kind === "broker") return beside(from.box, to.box, layout.gutter, isControl ? -1 : 1);
  if (to.kind === "broker") return downTheSpine(from.box, to.box);
  if (from.box.y === to.box.y) return above(from.box, to.box);
  const edge = Math.min(...layout.regions.flatMap(({ controllers }) => controllers.map(({ box }) => box.x)));
  return alongTheSpine(from.box, to.box, edge - SPINE_DISTANCE);
}

export class Routes {
  private readonly stops = new Map<string, Stop[]>();
  private readonly paths = new Map<string, Path>();

  constructor(readonly layout: Layout) {
    for (const { machine, box } of layout.mirrors) append(this.stops, machine, { key: machine, kind: "mirror", box });
    for (const region of layout.regions) {
      for (const { id, box } of region.controllers) append(this.stops, id, { key: id, kind: "controller", box });
      for (const { id, box } of region.brokers) append(this.stops, id, { key: id, kind: "broker", box });
      for (const [kind, side] of [
        ["writer", region.writers],
        ["reader", region.readers],
      ] as const) {
        for (const { seat, box } of seatsOf(side)) append(this.stops, seat.client, { key: seat.key, kind, box });
      }
    }
  }

  /** A client that has a card on each side writes from the left one, and does all else from the right. */
  stop(machine: string, purpose: Purpose = "write"): Stop | undefined {
    const stops = this.stops.get(machine);
    return (purpose !== "write" && stops?.find((stop) => stop.kind === "reader")) || stops?.[0];
  }

  isMirrored({ from, to }: { from: string; to: string }): boolean {
    return this.layout.mirrors.some(({ machine }) => machine === from || machine === to);
  }

  join(from: Stop | undefined, to: Stop | undefined, purpose?: Purpose): Path | undefined {
    if (!from || !to || from.key === to.key) return undefined;
    const key = `${from.key}\n${to.key}\n${purpose === "control"}`;
    const path = this.paths.get(key) ?? pathOf(from, to, this.layout, purpose === "control");
    this.paths.set(key, path);
    return path;
  }

  /** Nothing for a machine that is not in the picture, such as the lab's own admin client. */
  between(from: string, to: string, purpose?: Purpose): Path | undefined {
    return this.join(this.stop(from, purpose), this.stop(to, purpose), purpose);
  }
}
