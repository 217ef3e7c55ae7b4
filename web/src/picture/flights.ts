// Messages on their way while the run plays. A real one takes a tenth of a millisecond, so each is given time to be
// seen, and only a sample is flown. This draws outside Preact, in one animation loop that stops when nothing flies.

import { classes } from "../parts/format";
import type { Message } from "../protocol";
import { along, clamp, drawingOf, type Path } from "./geometry";
import { MESSAGE_SHAPES } from "./glyphs";
import type { Routes } from "./routes";

const FLIGHT_MS = 560;
/** How long an error stays where it has landed, so that its name can be read. */
const ERROR_REST_MS = 900;
/** The least time between two of one kind on one wire. */
const SPACING_MS = 240;
/** The share of a wire that is kept between two messages that set out together. */
const HEADWAY = 0.18;
/** An error rests short of its receiver, which its name would hide. */
const ERROR_STOP = 0.7;
const STILL_STOP = 0.4;
const MOST_FLIGHTS = 56;
/** Routine messages leave the rest of the room to the others, and errors may go beyond it. */
const MOST_ROUTINE = 24;
const MOST_ERRORS = 6;

interface Flight {
  message: Message;
  lane: string;
  element: SVGGElement;
  isNamed: boolean;
  launchedMs: number;
  /** From 0 to 1 on the way; less while it waits its turn, and more while an error rests. */
  progress: number;
  /** How far the real message has come, which a slow link makes the lesser. */
  limit: number;
  /** The request that has to land first. */
  after: Flight | undefined;
}

export interface Manner {
  withRoutine: boolean;
  /** Lights the wire and moves nothing. */
  isStill: boolean;
}

function create<K extends keyof SVGElementTagNameMap>(
  tag: K,
  attributes: Record<string, string>,
): SVGElementTagNameMap[K] {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function laneOf(from: string, to: string, api: string, isReply: boolean, error: string | null): string {
  return [from, to, api, isReply, error].join("\n");
}

export class Flights {
  private flights: Flight[] = [];
  /** The numbers of those in the last update that were not stalled. */
  private seen = new Set<number>();
  private request: number | null = null;
  private lastMs = 0;

  constructor(
    private readonly layer: SVGSVGElement,
    private readonly routes: Routes,
    private readonly manner: Manner,
  ) {}

  /** Takes the messages of one update. */
  show(messages: readonly Message[]): void {
    const now = performance.now();
    const current = new Map(messages.map((message) => [message.number, message]));
    this.keep((flight) => current.get(flight.message.number)?.state !== "stalled");
    const free = messages.filter(({ state }) => state !== "stalled").sort((a, b) => a.number - b.number);
    for (const message of free) if (!this.seen.has(message.number)) this.launch(message, now);
    this.seen = new Set(free.map(({ number }) => number));
    for (const flight of this.flights) {
      const real = current.get(flight.message.number);
      flight.limit = real?.state === "flying" ? Math.min(real.progress, 0.99) : Infinity;
      if (real?.state === "lost") flight.message = real;
    }
    if (this.request !== null || this.flights.length === 0) return;
    this.lastMs = now;
    this.request = requestAnimationFrame(this.advance);
  }

  clear(): void {
    this.keep(() => false);
    this.seen.clear();
    if (this.request !== null) cancelAnimationFrame(this.request);
    this.request = null;
  }

  private keep(isKept: (flight: Flight) => boolean): void {
    this.flights = this.flights.filter((flight) => {
      if (isKept(flight)) return true;
      flight.element.remove();
      flight.progress = Infinity;
      return false;
    });
  }

  private hasRoomFor({ isRoutine, error }: Message): boolean {
    if (error !== null) return this.flights.filter(({ message }) => message.error !== null).length < MOST_ERRORS;
    return isRoutine
      ? this.manner.withRoutine && this.flights.length < MOST_ROUTINE
      : this.flights.length < MOST_FLIGHTS;
  }

  /** Moves an error's name away from the brokers, as far as the picture's edge allows. */
  private shiftOf(name: string, path: Path): number {
    const { width } = this.routes.layout;
    const { x } = along(path, this.manner.isStill ? STILL_STOP : ERROR_STOP);
    const half = name.length * 4.2;
    return clamp(x + Math.sign(x - width / 2) * (half - 8), half + 4, width - half - 4) - x;
  }

  private launch(message: Message, now: number): void {
    const { from, to, api, isReply, error, purpose, isRoutine } = message;
    const { isStill, withRoutine } = this.manner;
    const path = this.routes.between(from, to, purpose);
    if (!path || (isRoutine && error === null && !withRoutine)) return;
    const lane = laneOf(from, to, api, isReply, error);
    const ahead = this.flights.findLast((flight) => flight.lane === lane && flight.message.isRoutine === isRoutine);
    // A wire stays lit for as long as it is used, and does not blink.
    if (ahead && isStill) ahead.progress = 0;
    if (ahead && (isStill || error !== null || now - ahead.launchedMs < SPACING_MS)) return;
    if (!this.hasRoomFor(message)) return;

    const kind = classes(
      "picture-flight",
      `picture-${purpose}`,
      isRoutine && error === null && "is-routine",
      error !== null && "is-error",
      this.routes.isMirrored(message) && "is-mirrored",
    );
    const element = create("g", { class: kind, visibility: "hidden" });
    const mark = create("g", {});
    mark.append(
      create("path", { class: classes("picture-message", isReply && "is-reply"), d: MESSAGE_SHAPES[purpose] }),
    );
    // One error often comes on many wires at once, and is named on one of them.
    const isNamed = error !== null && !this.flights.some((flight) => flight.isNamed && flight.message.error === error);
    if (isNamed) {
      mark.appendChild(create("text", { x: `${this.shiftOf(error, path)}`, y: "-10" })).textContent = error;
    }
    if (isStill) element.append(create("path", { class: "picture-glow", d: drawingOf(path) }));
    element.append(mark);
    this.layer.append(element);
    const asked = laneOf(to, from, api, false, null);
    const after = isReply && !isStill ? this.flights.findLast((flight) => flight.lane === asked) : undefined;
    const last = isStill
      ? undefined
      : this.flights.findLast(({ message }) => message.from === from && message.to === to);
    const progress = clamp((last?.progress ?? 1) - HEADWAY, -3 * HEADWAY, 0);
    this.flights.push({ message, lane, element, isNamed, launchedMs: now, progress, limit: Infinity, after });
  }

  private readonly advance = (): void => {
    const now = performance.now();
    const step = (now - this.lastMs) / FLIGHT_MS;
    this.lastMs = now;
    this.keep((flight) => {
      if (flight.after && flight.after.progress < 1) return true;
      const { from, to, purpose, error, state } = flight.message;
      const path = this.routes.between(from, to, purpose);
      flight.progress = Math.max(flight.progress, Math.min(flight.progress + step, flight.limit));
      const end = state === "lost" ? 0.5 : 1;
      if (!path || flight.progress >= (error === null ? end : 1 + ERROR_REST_MS / FLIGHT_MS)) return false;
      if (flight.progress < 0) return true;
      const share = Math.min(flight.progress, 1) * (error === null ? 1 : ERROR_STOP);
      const { x, y } = along(path, this.manner.isStill ? STILL_STOP : share);
      flight.element.lastElementChild?.setAttribute("transform", `translate(${x.toFixed(1)} ${y.toFixed(1)})`);
      flight.element.removeAttribute("visibility");
      return true;
    });
    this.request = this.flights.length > 0 ? requestAnimationFrame(this.advance) : null;
  };
}
