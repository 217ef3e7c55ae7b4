// Requests and their answers, and the pull of updates.

import { signal } from "@preact/signals";
import type { Answer, Command, Notification } from "../protocol";
import { isSite } from "../site/mode";
import { type Channel, openSocket, openWorker } from "./channel";
import { applyUpdate } from "./state";

/** What a command is answered with. */
export type AnswerTo<C extends Command> = [Extract<Answer, { type: C["type"] }>] extends [never]
  ? undefined
  : Extract<Answer, { type: C["type"] }> extends { value: infer Value }
    ? Value
    : never;

export const connection = signal<"connecting" | "open" | "lost">("connecting");

const LOST = "the page has lost the lab";
const waiting = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();
let channel: Channel | undefined;
let lastId = 0;

/** Rejects with the lab's reason. */
export function ask<C extends Command>(command: C): Promise<AnswerTo<C>> {
  return new Promise((resolve, reject) => {
    if (channel === undefined || connection.peek() !== "open") return reject(new Error(LOST));
    lastId += 1;
    waiting.set(lastId, { resolve, reject });
    channel.send({ id: lastId, command });
  });
}

export function reasonOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

function askForUpdate(): void {
  if (connection.peek() === "open") channel?.send({ id: 0, command: { type: "next" } });
}

function hear(notification: Notification): void {
  if (notification.type === "update") {
    applyUpdate(notification.update);
    // A hidden page gets no animation frames, and so asks for nothing.
    requestAnimationFrame(askForUpdate);
    return;
  }
  const caller = waiting.get(notification.id);
  waiting.delete(notification.id);
  if (notification.type === "refused") caller?.reject(new Error(notification.reason));
  else caller?.resolve("value" in notification.answer ? notification.answer.value : undefined);
}

/** Calls `resume` whenever a connection stands, to open a run on it. */
export function connect(resume: () => void): void {
  channel = (isSite ? openWorker : openSocket)({
    opened: () => {
      connection.value = "open";
      resume();
      askForUpdate();
    },
    heard: hear,
    closed: () => {
      connection.value = "lost";
      for (const caller of waiting.values()) caller.reject(new Error(LOST));
      waiting.clear();
    },
  });
}
