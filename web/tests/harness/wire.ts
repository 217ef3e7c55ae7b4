// Overhears the page's socket, so that a test can wait for the very answer that it has caused.

import { EventEmitter, once } from "node:events";
import type { Page } from "@playwright/test";
import type { Command, Notification, Request } from "../../src/protocol";

export type Reply = Exclude<Notification, { type: "update" }>;

export class Wire {
  private readonly events = new EventEmitter();

  constructor(page: Page) {
    page.on("websocket", (socket) => {
      socket.on("framesent", ({ payload }) => {
        const request: Request = JSON.parse(payload.toString());
        this.events.emit(`sent ${request.command.type}`, request.id);
      });
      socket.on("framereceived", ({ payload }) => {
        const notification: Notification = JSON.parse(payload.toString());
        if (notification.type === "update") this.events.emit("update");
        else this.events.emit(`reply ${notification.id}`, notification);
      });
    });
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

  private onReplyTo(type: Command["type"], listener: (reply: Reply) => void): void {
    this.events.once(`sent ${type}`, (id: number) => this.events.once(`reply ${id}`, listener));
  }
}
