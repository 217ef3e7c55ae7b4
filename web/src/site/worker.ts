// The lab of the static site. To the page it is what the WebSocket of `klamm lab` is, without a live run.

import type { Notification, Opening, Request } from "../protocol";
import { Crash, Engine } from "./engine";

/** Each engine counts its takes from 1, and the page must not mistake one for that of an earlier run. */
const TAKES_PER_RUN = 1 << 20;

const code = load();
const unanswered = new Set<number>();
/** Unlike a timer, this comes back at once, and still lets requests in between. */
const soon = new MessageChannel();

/** Or else why there is none. */
let run: Engine | string = "no run is open";
let firstTake = 0;
let lastTickMs = 0;
let timer: ReturnType<typeof setTimeout> | undefined;
let isTickDue = false;
/** Requests are taken in order, so those that follow an `open` reach the run that it opened. */
let taken = Promise.resolve();

async function load(): Promise<WebAssembly.Module> {
  const response = await fetch(new URL(String(import.meta.env.VITE_ENGINE), location.href));
  if (!response.ok) throw new Error(`the simulator cannot be loaded: its server answers ${response.status}`);
  const isTyped = response.headers.get("content-type") === "application/wasm";
  return isTyped ? WebAssembly.compileStreaming(response) : WebAssembly.compile(await response.arrayBuffer());
}

function tell(notification: Notification): void {
  if (notification.type === "update") notification.update.run.take += firstTake;
  else unanswered.delete(notification.id);
  postMessage(notification);
}

function refuse(id: number, error: unknown): void {
  tell({ type: "refused", id, reason: error instanceof Error ? error.message : String(error) });
}

function leave(reason: string): void {
  run = reason;
  for (const id of [...unanswered]) refuse(id, reason);
}

async function open(id: number, opening: Opening): Promise<void> {
  const next = await Engine.open(await code, opening);
  leave("another run has been opened");
  [run, firstTake, lastTickMs] = [next, firstTake + TAKES_PER_RUN, performance.now()];
  tell({ type: "answered", id, answer: { type: "done" } });
  work();
}

/** Does a slice of the run's work, and plans the next. */
function work(request?: Request): void {
  const engine = run;
  if (typeof engine === "string") return;
  try {
    const [now, before] = [performance.now(), lastTickMs];
    lastTickMs = now;
    // The time of the wait passed before the request came, and must not count for a `play`.
    const restMs = engine.tick(now - before);
    plan(request === undefined ? restMs : 0);
    if (request !== undefined) engine.receive(request);
    engine.takeNotifications().forEach(tell);
  } catch (error) {
    if (error instanceof Crash) leave(error.message);
    else if (request !== undefined) refuse(request.id, error);
    else throw error;
  }
}

function plan(restMs: number): void {
  clearTimeout(timer);
  if (restMs > 0) timer = setTimeout(work, restMs);
  else if (!isTickDue) soon.port2.postMessage(null);
  isTickDue ||= restMs === 0;
}

async function take(request: Request): Promise<void> {
  const { id, command } = request;
  if (command.type === "open") return open(id, command.opening).catch((error) => refuse(id, error));
  if (command.type === "next") return work(request);
  if (typeof run === "string") return refuse(id, run);
  unanswered.add(id);
  work(request);
}

soon.port1.onmessage = () => {
  isTickDue = false;
  work();
};
addEventListener("message", ({ data }: MessageEvent<Request>) => {
  taken = taken.then(() => take(data));
});
// Each `open` is refused with the reason.
code.catch(() => undefined);
