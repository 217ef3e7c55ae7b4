// What every browser test stands on: a real lab, the page that it serves, and checks that hold for any test.
//
// A test fails by itself if the page throws, breaks its Content-Security-Policy or asks another origin for anything.

import { test as base, expect, type Locator, type Page } from "@playwright/test";
import axe from "axe-core";
import { Lab } from "./harness/lab";
import { SITE } from "./harness/site";
import { Pages } from "./harness/source";
import { Wire } from "./harness/wire";

export type { Lab };
export { expect };

const ACTION_PATIENCE_MS = 90_000;

export interface Outcome {
  state: "done" | "failed";
  text: string;
}

/** The page, as a test drives it. */
export class Klamm {
  /** What the console says of the last action. */
  readonly outcome: Locator;
  /** Started for this test alone. */
  readonly labs: Lab[] = [];
  readonly faults: string[] = [];
  private readonly wire: Wire;
  private readonly hosts = new Set<string>();

  constructor(
    private readonly page: Page,
    private readonly pages: Pages,
    private readonly sharedLab: () => Promise<Lab>,
  ) {
    this.outcome = page.locator("[data-outcome]").last();
    this.wire = new Wire(page);
  }

  /** Opens a private run, such as `#free=standard&seed=1&fast-failover` or `#scenario=ID`. */
  async open(hash: string): Promise<void> {
    await this.visit(SITE ?? (await this.pages.address(await this.sharedLab())), hash);
  }

  /** Starts a lab for this test alone, with further flags, and opens its live run. */
  async openLive(...flags: string[]): Promise<Lab> {
    const lab = new Lab(flags);
    this.labs.push(lab);
    await lab.start();
    await this.visit(await this.pages.address(lab), "");
    return lab;
  }

  /** Enters an action in the console, and waits for nothing. */
  async enter(action: string): Promise<void> {
    const input = this.page.locator("#console-input");
    await input.fill(action);
    await input.press("Enter");
  }

  /** Enters an action, and waits until the console shows how it ended. Most end only while the run is playing. */
  async attempt(action: string): Promise<Outcome> {
    const [reply] = await base.step(action, () => Promise.all([this.wire.replyTo("act"), this.enter(action)]), {
      timeout: ACTION_PATIENCE_MS,
    });
    const state = reply.type === "answered" ? "done" : "failed";
    await expect(this.outcome).toHaveAttribute("data-outcome", state);
    if (reply.type === "refused") return { state, text: reply.reason };
    return { state, text: reply.answer.type === "act" ? reply.answer.value : "" };
  }

  /** Takes actions that must succeed, one after another. */
  async act(...actions: string[]): Promise<void> {
    for (const action of actions) {
      const { state, text } = await this.attempt(action);
      expect(state, `${action}: ${text}`).toBe("done");
    }
  }

  /** Fails on a serious or critical finding of axe-core, in the whole page or within a CSS selector. */
  async checkAccessibility(within = "html"): Promise<void> {
    // The policy would refuse a script tag, and does not apply to what the debugger evaluates.
    if (await this.page.evaluate(() => !("axe" in window))) await this.page.evaluate(`${axe.source};0`);
    const findings = await this.page.evaluate(async (selector) => {
      const injected = (window as unknown as { axe: typeof axe }).axe;
      const { violations } = await injected.run(selector, { preload: false, resultTypes: ["violations"] });
      return violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .flatMap(({ id, nodes }) => nodes.map((node) => `${id} at ${node.target}: ${node.failureSummary}`));
    }, within);
    expect(findings).toEqual([]);
  }

  async watch(): Promise<void> {
    await this.wire.listen();
    const context = this.page.context();
    const checkHost = (url: string): void => {
      const { protocol, host } = new URL(url);
      if (protocol !== "blob:" && !this.hosts.has(host)) this.faults.push(`a request to ${url}`);
    };
    context.on("weberror", (thrown) => this.faults.push(thrown.error().stack ?? thrown.error().message));
    context.on("request", (request) => checkHost(request.url()));
    this.page.on("websocket", (socket) => checkHost(socket.url()));
    await context.exposeFunction("reportFault", (fault: string) => this.faults.push(fault));
    await context.addInitScript(`addEventListener("securitypolicyviolation", (event) =>
      reportFault(event.blockedURI + " breaks " + event.violatedDirective))`);
  }

  private async visit(address: string, hash: string): Promise<void> {
    this.hosts.add(new URL(address).host);
    // A change of the hash alone would not load the page anew.
    if (this.page.url() !== "about:blank") await this.page.goto("about:blank");
    const opening = this.wire.opening();
    const response = await this.page.goto(address + hash.replace(/^(?!#|$)/, "#"));
    if (!response?.ok()) throw new Error(`the lab serves no page: ${await response?.text()}`);
    await opening;
  }
}

export const test = base.extend<{ klamm: Klamm }, { pages: Pages; sharedLab: () => Promise<Lab> }>({
  pages: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      const pages = new Pages();
      await use(pages);
      await pages.close();
    },
    { scope: "worker" },
  ],
  sharedLab: [
    // biome-ignore lint/correctness/noEmptyPattern: as above.
    async ({}, use) => {
      // Only its private runs are used, so its live one is the cheapest there is.
      const lab = new Lab(["--topology", "single"]);
      let started: Promise<void> | undefined;
      await use(async () => {
        started ??= lab.start();
        await started;
        return lab;
      });
      await lab.stop();
    },
    { scope: "worker" },
  ],
  klamm: [
    async ({ page, pages, sharedLab }, use, info) => {
      const klamm = new Klamm(page, pages, sharedLab);
      await klamm.watch();
      await use(klamm);
      await Promise.all(klamm.labs.map((lab) => lab.stop()));
      if (info.status !== info.expectedStatus) {
        for (const lab of klamm.labs) await info.attach("the lab's standard error", { body: lab.told });
      }
      expect(klamm.faults).toEqual([]);
    },
    { auto: true },
  ],
});
