// One run in WebAssembly. `crates/site` is the other side of these calls.

import type { Notification, Opening, Request } from "../protocol";

interface Exports {
  memory: WebAssembly.Memory;
  make_room(bytes: number): number;
  message(): number;
  message_bytes(): number;
  open_run(): number;
  receive(): number;
  tick(elapsedMs: number): number;
  take_notifications(): void;
}

/** The run has ended, and its engine must not be called again. */
export class Crash extends Error {}

export class Engine {
  private readonly exports: Exports;

  private constructor(instance: WebAssembly.Instance) {
    this.exports = instance.exports as unknown as Exports;
  }

  /** Each run has a memory of its own, which goes with it. Rejects with the reason why it cannot be opened. */
  static async open(code: WebAssembly.Module, opening: Opening): Promise<Engine> {
    const engine = new Engine(await WebAssembly.instantiate(code));
    engine.send(opening, engine.exports.open_run);
    return engine;
  }

  receive(request: Request): void {
    this.send(request, this.exports.receive);
  }

  /** Says for how long it may rest. */
  tick(elapsedMs: number): number {
    return this.guarded(() => this.exports.tick(elapsedMs));
  }

  takeNotifications(): Notification[] {
    this.guarded(this.exports.take_notifications);
    return JSON.parse(this.message());
  }

  private send(value: unknown, take: () => number): void {
    const bytes = new TextEncoder().encode(JSON.stringify(value));
    const place = this.guarded(() => this.exports.make_room(bytes.length));
    this.bytesAt(place, bytes.length).set(bytes);
    if (!this.guarded(take)) throw new Error(this.message());
  }

  private guarded<T>(call: () => T): T {
    try {
      return call();
    } catch (trap) {
      const said = this.message();
      const cause = said.startsWith("panicked") ? `a bug in Klamm, which ${said}` : `a limit of the browser (${trap})`;
      throw new Crash(`this run has ended through ${cause}; open another`);
    }
  }

  private message(): string {
    return new TextDecoder().decode(this.bytesAt(this.exports.message(), this.exports.message_bytes()));
  }

  /** An address beyond 2 GiB arrives as a negative number. */
  private bytesAt(place: number, length: number): Uint8Array {
    return new Uint8Array(this.exports.memory.buffer, place >>> 0, length);
  }
}
