// The line to a lab: a WebSocket to the one that served the page, or the static site's worker.

import type { Notification, Request } from "../protocol";

export interface Channel {
  send(request: Request): void;
}

export interface Listener {
  opened(): void;
  heard(notification: Notification): void;
  closed(): void;
}

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 2000;

/** Connects to the lab that served the page, and again whenever it is lost. */
export function openSocket(listener: Listener): Channel {
  const address = new URL("api/page", location.href);
  address.protocol = address.protocol.replace("http", "ws");
  let retryMs = FIRST_RETRY_MS;
  let socket = connect();

  function connect(): WebSocket {
    const next = new WebSocket(address);
    next.onopen = () => listener.opened();
    next.onmessage = (event: MessageEvent<string>) => {
      retryMs = FIRST_RETRY_MS;
      listener.heard(JSON.parse(event.data));
    };
    next.onclose = () => {
      listener.closed();
      setTimeout(() => {
        socket = connect();
      }, retryMs);
      retryMs = Math.min(2 * retryMs, LONGEST_RETRY_MS);
    };
    return next;
  }

  return { send: (request) => socket.send(JSON.stringify(request)) };
}

export function openWorker(listener: Listener): Channel {
  const worker = new Worker(new URL("../site/worker.ts", import.meta.url), { type: "module" });
  worker.onmessage = (event: MessageEvent<Notification>) => listener.heard(event.data);
  worker.onerror = () => listener.closed();
  queueMicrotask(() => listener.opened());
  return { send: (request) => worker.postMessage(request) };
}
