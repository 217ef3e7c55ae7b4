// Finds room for the tags on the wires, so that they hide neither one another nor the cards, as far as that can be.

import { scene } from "../lab/state";
import { type Box, clamp, grown, overlap, type Point, sum } from "./geometry";
import { type Layout, type PlacedWan, seatsOf } from "./layout";

export const TAG_HEIGHT = 20;

/** Costs, in hidden square pixels of a card. */
const COST = { laterWish: 40, nudge: 420, hiddenTag: 12 };
const NUDGES = [0, 1, -1, 2, -2, 3, -3, 4, -4];

/** About that of a wide-area link's tag, which has a place of its own. */
export function boxOfWan({ id, tag, isAside }: PlacedWan, { isTight, wans }: Layout): Box {
  const { badge, isCutForth, isCutBack } = scene.wans.value.get(id) ?? {};
  const name = isTight && wans.length === 1 ? 0 : 84;
  const width = 34 + name + (badge?.label.length ?? 0) * 7.2 + (isCutForth === isCutBack ? 0 : 18);
  return { ...tag, x: tag.x - width * (isAside ? 1 : 0.5), width, height: TAG_HEIGHT };
}

export class Places {
  private readonly tags: Box[] = [];
  private readonly cards: Box[];

  constructor(private readonly layout: Layout) {
    this.cards = layout.regions.flatMap(({ controllers, brokers, topics, plate, writers, readers }) => [
      ...[topics, plate, writers.heading, readers.heading].filter((box) => box !== null),
      ...[...controllers, ...seatsOf(writers), ...seatsOf(readers)].map(({ box }) => grown(box, -4)),
      // A broker's right end is mostly bare.
      ...brokers.map(({ box }) => grown({ ...box, width: box.width - 14 }, -4)),
    ]);
    this.cards.push(...layout.mirrors.map(({ box }) => box));
    this.tags.push(...layout.wans.map((wan) => boxOfWan(wan, layout)));
  }

  /** `wishes` are for the tag's middle, the best first. It moves up or down from them only to avoid another tag. */
  take(wishes: readonly Point[], width: number): Box {
    let best = { box: this.boxAt({ x: 0, y: 0 }, width), cost: Infinity };
    for (const nudge of NUDGES) {
      for (const [rank, { x, y }] of wishes.entries()) {
        const box = this.boxAt({ x, y: y + nudge * (TAG_HEIGHT + 2) }, Math.round(width));
        const hidden = (others: readonly Box[]): number => sum(others.map((other) => overlap(box, other)));
        const cost =
          rank * COST.laterWish +
          Math.abs(nudge) * COST.nudge +
          hidden(this.cards) +
          hidden(this.tags) * COST.hiddenTag;
        if (cost < best.cost) best = { box, cost };
      }
      if (!this.tags.some((tag) => overlap(best.box, tag) > 0)) break;
    }
    this.tags.push(grown(best.box, 1));
    return best.box;
  }

  private boxAt({ x, y }: Point, width: number): Box {
    return {
      x: Math.round(clamp(x - width / 2, 2, this.layout.width - width - 2)),
      y: Math.round(clamp(y - TAG_HEIGHT / 2, 2, this.layout.height - TAG_HEIGHT - 2)),
      width,
      height: TAG_HEIGHT,
    };
  }
}

/** Where a tag of this width would touch a box: to its left and right, below and above. */
export function around({ x, y, width, height }: Box, tagWidth: number): Point[] {
  const [across, down] = [(width + tagWidth) / 2 + 2, (height + TAG_HEIGHT) / 2 + 2];
  const middle = { x: x + width / 2, y: y + height / 2 };
  return [
    { ...middle, x: middle.x - across },
    { ...middle, x: middle.x + across },
    { ...middle, y: middle.y + down },
    { ...middle, y: middle.y - down },
  ];
}
