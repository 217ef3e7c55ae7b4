// Overhears the page's socket or worker, so that a test can wait for the very answer that it has caused.

import { EventEmitter, once } from "node:events";
import type { Page } from "@playwright/test";
import type { Command, Notification, Request } from "../../src/protocol";
import { overhearWorker, SITE } from "./site";

export type Reply = Exclude<Notification, { type: "update" }>;

export class Wire {
  private readonly events = new EventEmitter();

  constructor(private readonly page: Page) {}

  async listen(): Promise<void> {
    this.page.on("websocket", (socket) => {
      socket.on("framesent", ({ payload }) => this.sent(JSON.parse(payload.toString())));
      socket.on("framereceived", ({ payload }) => this.received(JSON.parse(payload.toString())));
    });
    if (SITE === undefined) return;
    await this.page.exposeFunction("overheard", (direction: "sent" | "received", message) => this[direction](message));
    await this.page.addInitScript(overhearWorker);
  }

  /** The reply to the next such command. */
  replyTo(type: Command["type"]): Promise<Reply> {
    return new Promise((resolve) => this.onReplyTo(type, resolve));
  }

  /** Waits until the next run that is asked for has been refused, or has sent its first picture. */
  opening(): Promise<unknown> {
    return new Promise((resolve) => {
      this.onReplyTo("open", (reply) => resolve(reply.type === "refused" || once(this.events, "update")));
    });
  }

  private sent(request: Request): void {
    this.events.emit(`sent ${request.command.type}`, request.id);
  }

  private received(notification: Notification): void {
    if (notification.type === "update") this.events.emit("update");
    else this.events.emit(`reply ${notification.id}`, notification);
  }

  private onReplyTo(type: Command["type"], listener: (reply: Reply) => void): void {
    this.events.once(`sent ${type}`, (id: number) => this.events.once(`reply ${id}`, listener));
  }
}
