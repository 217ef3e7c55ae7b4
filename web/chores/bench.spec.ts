// How smooth the page is, and how soon a scrub is answered, with 9 brokers, 100 partitions and 100,000 records.

import type { Page } from "@playwright/test";
import { expect, test } from "../tests/harness";

const SCRUBS = 60;
const WATCH_MS = 10_000;
const GOAL_MS = 100;

function summary(name: string, samples: number[]): number {
  const sorted = samples.toSorted((a, b) => a - b);
  const at = (share: number): number => sorted[Math.ceil(share * sorted.length) - 1] ?? Number.NaN;
  console.log(`${name}: median ${at(0.5).toFixed(1)} ms, 95% ${at(0.95).toFixed(1)}, most ${at(1).toFixed(1)}`);
  return at(0.95);
}

/** The times between the browser's frames. */
function frameTimes(page: Page): Promise<number[]> {
  return page.evaluate(async (watchMs) => {
    const times = [await new Promise(requestAnimationFrame)];
    while ((times.at(-1) ?? 0) - (times[0] ?? 0) < watchMs) times.push(await new Promise(requestAnimationFrame));
    return times.slice(1).map((time, place) => time - (times[place] ?? 0));
  }, WATCH_MS);
}

/** From moving the slider until every question that this caused is answered, and the page has been drawn. */
function scrubTimes(page: Page): Promise<number[]> {
  return page.getByRole("slider", { name: "Time", exact: true }).evaluate(async (slider: HTMLInputElement, scrubs) => {
    const line = (window as unknown as { line: { open: Set<number>; cursorMs: number; presentMs: number } }).line;
    const drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    const times = [];
    for (let count = 1; count <= scrubs; count++) {
      // Multiples of the golden ratio jump both ways, and cover the run evenly.
      const share = (count * 0.618034) % 1;
      const ms = Math.round(Number(slider.min) + 2000 + share * (line.presentMs - Number(slider.min) - 3000));
      const began = performance.now();
      slider.value = String(ms);
      slider.dispatchEvent(new Event("input", { bubbles: true }));
      do await drawn();
      while (Math.abs(line.cursorMs - ms) > 1 || line.open.size > 0);
      times.push(performance.now() - began);
      await new Promise((done) => setTimeout(done, 100));
    }
    return times;
  }, SCRUBS);
}

function overhear(): void {
  const line = { open: new Set<number>(), cursorMs: 0, presentMs: 0 };
  Object.assign(window, { line });
  window.WebSocket = class extends WebSocket {
    constructor(address: string | URL) {
      super(address);
      this.addEventListener("message", ({ data }) => {
        const { id, update } = JSON.parse(data);
        line.open.delete(id);
        Object.assign(line, update?.clock);
      });
    }

    override send(data: string): void {
      const { id, command } = JSON.parse(data);
      if (command.type !== "next") line.open.add(id);
      super.send(data);
    }
  };
}

test("bench", async ({ page, klamm }) => {
  await page.addInitScript(overhear);
  await klamm.openLive("--brokers", "9");
  const speed = page.getByRole("combobox", { name: "Speed" });
  await klamm.act(
    "create topic orders partitions=100",
    ...[1, 2, 3].map((n) => `add consumer billing-${n} topic=orders group.id=billing auto.offset.reset=earliest`),
    "add producer shop topic=orders rate=1000 linger.ms=50",
  );
  await speed.selectOption("5");
  await klamm.act("wait 40s", "kill broker 4", "wait 20s", "start broker 4");
  await klamm.act("wait until producer shop acknowledged at least 100000", "set producer shop rate=100");
  await speed.selectOption("1");

  const worst = [];
  for (const view of ["Cluster", "Logs", "Charts"]) {
    await page.getByRole("tab", { name: view }).click();
    await page.getByRole("button", { name: "To the present" }).click({ force: true });
    const play = page.getByRole("button", { name: "Play", exact: true });
    if (await play.isVisible()) await play.click();
    const frames = await frameTimes(page);
    summary(`${view}, ${((1000 * frames.length) / WATCH_MS).toFixed(0)} frames a second`, frames);
    worst.push(summary(`${view}, a scrub`, await scrubTimes(page)));
  }
  expect(Math.max(...worst)).toBeLessThan(GOAL_MS);
});
