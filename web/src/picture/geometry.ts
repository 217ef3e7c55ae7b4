// Boxes and paths, in pixels from the picture's top left corner.

export interface Point {
  x: number;
  y: number;
}

export interface Box extends Point {
  width: number;
  height: number;
}

/** A line through points that lie close enough together to look curved. */
export type Path = readonly Point[];

const CURVE_STEPS = 28;
/** The lengths of each path's pieces, which every message on it needs in every frame. */
const measured = new WeakMap<Path, number[]>();

export function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(most, value));
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function styleOf({ x, y, width, height }: Box): Record<string, string> {
  return { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` };
}

export function grown({ x, y, width, height }: Box, by: number): Box {
  return { x: x - by, y: y - by, width: width + 2 * by, height: height + 2 * by };
}

/** The area that two boxes share. */
export function overlap(a: Box, b: Box): number {
  const width = Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x);
  const height = Math.min(a.y + a.height, b.y + b.height) - Math.max(a.y, b.y);
  return Math.max(0, width) * Math.max(0, height);
}

/** A cubic Bézier curve. */
export function curve(a: Point, b: Point, c: Point, d: Point): Point[] {
  return Array.from({ length: CURVE_STEPS + 1 }, (_, step) => {
    const t = step / CURVE_STEPS;
    const u = 1 - t;
    const mix = (axis: "x" | "y"): number =>
      u * u * u * a[axis] + 3 * u * u * t * b[axis] + 3 * u * t * t * c[axis] + t * t * t * d[axis];
    return { x: mix("x"), y: mix("y") };
  });
}

function distance(a: Point, b: Point): number {
  return Math.hypot(b.x - a.x, b.y - a.y);
}

function between(a: Point, b: Point, share: number): Point {
  return { x: a.x + (b.x - a.x) * share, y: a.y + (b.y - a.y) * share };
}

export function rounded(corners: Path, radius: number): Point[] {
  return corners.flatMap((corner, place) => {
    const [before, after] = [corners[place - 1], corners[place + 1]];
    if (!before || !after) return [corner];
    const toward = (other: Point): Point => between(corner, other, Math.min(0.5, radius / distance(corner, other)));
    return curve(toward(before), corner, corner, toward(after)).filter((_, step) => step % 4 === 0);
  });
}

/** The point at a share of a path's length, and the path's heading there in degrees. */
export function along(path: Path, share: number): Point & { heading: number } {
  const lengths = measured.get(path) ?? path.map((point, place) => distance(path[place - 1] ?? point, point));
  measured.set(path, lengths);
  let left = clamp(share, 0, 1) * sum(lengths) * 0.9999;
  for (const [place, length] of lengths.entries()) {
    const [from, to] = [path[place - 1], path[place]];
    if (from && to && length > left) {
      return {
        ...between(from, to, left / length),
        heading: (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI,
      };
    }
    left -= length;
  }
  return { x: 0, y: 0, ...path[0], heading: 0 };
}

/** As SVG's `d`. */
export function drawingOf(path: Path): string {
  return `M${path.map(({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L")}`;
}
