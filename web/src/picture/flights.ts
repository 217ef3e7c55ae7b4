// Messages on their way while the run plays. A real one takes a tenth of a millisecond, so each is given time to be
// seen, and only a sample is flown. This draws outside Preact, in one animation loop that stops when nothing flies.

import { classes } from "../parts/format";
import type { Message } from "../protocol";
import { along, drawingOf } from "./geometry";
import { MESSAGE_SHAPES } from "./glyphs";
import type { Routes } from "./routes";

const FLIGHT_MS = 560;
/** How long an error stays where it has landed, so that its name can be read. */
const ERROR_REST_MS = 900;
/** The least time between two of one kind on one wire. */
const SPACING_MS = 240;
const MOST_FLIGHTS = 56;
/** Routine messages leave the rest of the room to the others, and errors may go beyond it. */
const MOST_ROUTINE = 24;
const MOST_ERRORS = 6;

interface Flight {
  message: Message;
  lane: string;
  element: SVGGElement;
  launchedMs: number;
  /** It runs from 0 to 1 on the way, and further while an error rests. */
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
    );
    const element = create("g", { class: kind, visibility: "hidden" });
    const mark = create("g", {});
    mark.append(
      create("path", { class: classes("picture-message", isReply && "is-reply"), d: MESSAGE_SHAPES[purpose] }),
    );
    if (error !== null) mark.appendChild(create("text", { y: "-10" })).textContent = error;
    if (isStill) element.append(create("path", { class: "picture-glow", d: drawingOf(path) }));
    element.append(mark);
    this.layer.append(element);
    const asked = laneOf(to, from, api, false, null);
    const after = isReply && !isStill ? this.flights.findLast((flight) => flight.lane === asked) : undefined;
    this.flights.push({ message, lane, element, launchedMs: now, progress: 0, limit: Infinity, after });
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
      const share = Math.min(flight.progress, 1) * (error === null ? 1 : 0.7);
      const { x, y } = along(path, this.manner.isStill ? 0.4 : share);
      flight.element.lastElementChild?.setAttribute("transform", `translate(${x.toFixed(1)} ${y.toFixed(1)})`);
      flight.element.removeAttribute("visibility");
      return true;
    });
    this.request = this.flights.length > 0 ? requestAnimationFrame(this.advance) : null;
  };
}
