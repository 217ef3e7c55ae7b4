import type { Page } from "@playwright/test";
import type { Clock, Entry, Notification } from "../src/protocol";
import { expect, test } from "./harness";
import { klammJson } from "./harness/lab";

interface Lesson {
  id: string;
  title: string;
  question: string;
  module: string;
  confirmed: boolean;
}

interface Report {
  scenario: string;
  trace_hash: string;
  story: { kind: string; text: string }[];
}

interface Played {
  question: string | undefined;
  narration: string[];
  met: string[];
  verdict: string | undefined;
  traceHash: string | undefined;
  entries: Entry[];
}

interface Tapped {
  tap: { send?(request: unknown): void; hear?(notification: Notification): void; clock?: Clock };
}

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const narration = (page: Page) => page.getByRole("region", { name: "Narration" });
const heading = (page: Page) => page.locator("#guide-title");
const plain = (prose: string): string => prose.replaceAll("`", "");

/** In the page: keeps its line to the lab, and its latest clock, where `play` finds them. */
function tapLine(): void {
  const tap: Tapped["tap"] = {};
  const hear = (notification: Notification): void => {
    if (notification.type === "update") tap.clock = notification.update.clock;
    else tap.hear?.(notification);
  };
  Object.assign(window, { tap });
  window.WebSocket = class extends WebSocket {
    constructor(address: string) {
      super(address);
      tap.send = (request) => this.send(JSON.stringify(request));
      this.addEventListener("message", ({ data }) => hear(JSON.parse(data)));
    }
  };
  window.Worker = class extends Worker {
    constructor(address: URL, options: WorkerOptions) {
      super(address, options);
      tap.send = (request) => this.postMessage(request);
      this.addEventListener("message", ({ data }) => hear(data));
    }
  };
}

/** In the page, where waiting costs no round trips: opens a lesson, presses End, and reads what is shown. */
async function play({ id, title }: Lesson): Promise<Played> {
  const { tap } = window as unknown as Tapped;
  const texts = (selector: string) => [...document.querySelectorAll(selector)].map((it) => it.textContent ?? "");
  const until = async (holds: () => unknown): Promise<void> => {
    while (!holds()) await new Promise((resume) => setTimeout(resume, 5));
  };
  location.hash = `scenario=${id}`;
  await until(() => texts(".shell-run strong")[0] === title && tap.clock?.work === null);
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "End", bubbles: true }));
  await until(() => tap.clock?.isAtPresent && document.querySelector(`.guide[data-scenario="${id}"] .guide-verdict`));

  const request = { id: 2 ** 31, command: { type: "story", filter: { search: "", withDetail: false, count: 1000 } } };
  const entries = await new Promise<Entry[]>((resolve) => {
    tap.hear = (reply) => {
      if (reply.type === "answered" && reply.id === request.id && reply.answer.type === "story")
        resolve(reply.answer.value);
    };
    tap.send?.(request);
  });
  return {
    question: texts("#guide-title")[0],
    narration: texts(".guide-beat > p"),
    met: texts(".guide-lines .met"),
    verdict: texts(".guide-verdict strong")[0],
    traceHash: tap.clock?.traceHash,
    entries,
  };
}

/** What went wrong and has no cause, and whatever has a cause that came after it. */
function unexplained(entries: readonly Entry[]): string[] {
  const isExplained = (entry: Entry): boolean => {
    const effects: { frame: number; atMs: number }[] = [entry];
    const isEarlier = (cause: Entry["causes"][number]): boolean => {
      const effect = effects[cause.depth];
      effects.splice(cause.depth + 1, effects.length, cause);
      return effect !== undefined && cause.frame <= effect.frame && cause.atMs <= effect.atMs;
    };
    const needsCause = ["election", "error", "rebalance", "stall"].includes(entry.kind);
    return entry.causes.length > 0 ? entry.causes.every(isEarlier) : !needsCause;
  };
  return entries.filter((entry) => !isExplained(entry)).map(({ text }) => text);
}

test("every scenario plays to its end as in `klamm run`, narrated and explained", async ({ page, klamm }) => {
  test.setTimeout(900_000);
  const lessons = await klammJson<Lesson>("scenarios");
  await page.context().addInitScript(tapLine);
  await klamm.open("#free=single");
  // One tab draws while the lab simulates for the other.
  const other = await page.context().newPage();
  await other.goto(page.url());
  await expect(button(other, "Pause")).toBeVisible();
  const played: Played[] = [];
  const unplayed = lessons.entries();
  const playIn = async (tab: Page): Promise<void> => {
    for (const [place, lesson] of unplayed) {
      played[place] = await test.step(lesson.id, () => tab.evaluate(play, lesson), { timeout: 300_000 });
    }
  };
  const [reports] = await Promise.all([klammJson<Report>("run", "--all"), playIn(page), playIn(other)]);

  expect(reports.map(({ scenario }) => scenario)).toEqual(lessons.map(({ id }) => id));
  for (const [place, { scenario, story, trace_hash }] of reports.entries()) {
    const told = (kind: string): string[] => story.filter((line) => line.kind === kind).map(({ text }) => text);
    const { entries = [], ...shown } = played[place] ?? {};
    expect.soft({ ...shown, unexplained: unexplained(entries) }, scenario).toEqual({
      question: plain(lessons[place]?.question ?? ""),
      narration: told("narration").map(plain),
      met: told("met"),
      verdict: "Passed.",
      traceHash: trace_hash,
      unexplained: [],
    });
  }
  expect(played.flatMap(({ entries }) => entries).filter(({ causes }) => causes.length > 0).length).toBeGreaterThan(
    200,
  );
});

test("a newcomer takes the tour, plays a contrast, goes on, and changes a lesson", async ({ page, klamm }) => {
  const [first, second] = await klammJson<Lesson>("scenarios", "--tour");
  await klamm.open("#free=single");
  await button(page, "Take the ten-minute tour").click();
  await expect(heading(page)).toHaveText(plain(first?.question ?? "?"));
  await expect(narration(page)).not.toContainText("Now try");
  const step = page.locator(".guide-head").getByText(/^\d+ of \d+$/);
  for (const [name, beat] of [
    ["Next", 1],
    ["Next", 2],
    ["Next", 3],
    ["Back", 2],
  ] as const) {
    await button(page, name).click();
    await expect(step).toHaveText(new RegExp(`^${beat} of`));
  }
  await button(page, "To the end").click();
  await expect(narration(page)).toContainText("Now try");

  await button(page, "Play the contrast").click();
  await expect(page).toHaveURL(/&contrast&tour$/);
  await page.reload();
  await expect(page.getByText("The contrast", { exact: true })).toBeVisible();
  await button(page, "To the end").click();
  await expect(page.locator(".guide-verdict")).toContainText(/Another outcome.*fails, as it should/);
  await klamm.checkAccessibility(".guide");
  await button(page, "Next lesson").click();
  await expect(heading(page)).toHaveText(plain(second?.question ?? "?"));
  await expect(page.getByText("Tour, stop 2 of")).toBeVisible();

  await button(page, "To the end").click();
  await button(page, "Edit the file").click();
  const file = page.getByRole("textbox", { name: "The scenario's file" });
  const text = await file.inputValue();
  await file.fill(text.replace("steps:\n", "steps:\n  - kil broker 1\n"));
  await button(page, "Play it").click();
  await expect(page.getByRole("alert")).toContainText("did you mean `kill`?");
  const selected = (it: HTMLTextAreaElement): string => it.value.slice(it.selectionStart, it.selectionEnd);
  expect(await file.evaluate(selected)).toBe("  - kil broker 1");
  await klamm.checkAccessibility("dialog");
  await file.fill(text.replace("steps:\n", "steps:\n  - say: Grüße.\n"));
  await button(page, "Play it").click();
  await expect(narration(page)).toContainText("Press Next");
  await button(page, "To the end").click();
  await expect(narration(page)).toContainText("Grüße.");
  await button(page, "Play the contrast").click();
  await expect(page.getByText("The contrast", { exact: true })).toBeVisible();
  await button(page, "To the end").click();
  await button(page, "Next lesson").click();
  await expect(page.getByText("Tour, stop 3 of")).toBeVisible();
  await button(page, "Scenarios").click();
  await expect(page.getByRole("button", { name: /^Ten-minute tour 2 of \d+$/ })).toBeVisible();
});

test("the catalogue has each module's questions in order, and finds a lesson by a setting", async ({ page, klamm }) => {
  const lessons = (await klammJson<Lesson>("scenarios")).filter(({ module }) => module === "replication");
  await klamm.open("#free=single");
  await button(page, "Scenarios").click();
  const shelves = page.locator(".catalogue-shelves");
  await expect(shelves.getByRole("heading")).toHaveText("Ten-minute tour");
  await page.getByRole("button", { name: /^Replication/ }).click();
  await expect(shelves.locator("strong")).toHaveText(lessons.map(({ question }) => plain(question)));
  await expect(shelves.getByText("on Kafka", { exact: true })).toHaveCount(lessons.filter((it) => it.confirmed).length);

  await page
    .getByRole("searchbox", { name: "Search the scenarios" })
    .fill("MIN.insync.replicas replication/high-watermark-f");
  await shelves.getByRole("button").first().click();
  await expect(page).toHaveURL(/#scenario=replication\/high-watermark-freezes$/);
});
