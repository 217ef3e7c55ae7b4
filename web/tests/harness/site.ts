// With KLAMM_SITE set to the static site's address, private runs are opened there and not in a lab.

export const SITE: string | undefined = process.env.KLAMM_SITE;

/** In the page: reports what passes between it and its worker, without the bulk of updates and answers. */
export function overhearWorker(): void {
  const { overheard } = window as unknown as { overheard(direction: string, message: unknown): void };
  window.Worker = class extends Worker {
    constructor(address: URL, options: WorkerOptions) {
      super(address, options);
      this.addEventListener("message", ({ data }) => {
        const isBulky = data.type === "update" || (data.type === "answered" && data.answer.type !== "act");
        overheard("received", isBulky ? { type: data.type, id: data.id, answer: {} } : data);
      });
    }

    override postMessage(request: { id: number; command: { type: string } }): void {
      if (request.command.type !== "next")
        overheard("sent", { id: request.id, command: { type: request.command.type } });
      super.postMessage(request);
    }
  };
}
