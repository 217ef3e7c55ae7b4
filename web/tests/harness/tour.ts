// Every view, panel and dialog of the page, one after another, in a run where much has gone wrong.

import { expect, type Page } from "@playwright/test";
import type { Klamm } from "../harness";

const SCENARIO = `title: A leader dies with acks=1
cluster: {fast-failover: true}
topics:
  orders: {partitions: 3}
  payments: {replicas: [1, 2, 3]}
producers:
  shop: {topic: orders, rate: 4}
  kiosk: {acks: 1}
  till: {transactional.id: till}
consumers:
  billing-1: {topic: orders, group.id: billing, group.protocol: consumer, auto.offset.reset: earliest, commit: after}
  billing-2: {topic: orders, group.id: billing, group.protocol: consumer, auto.offset.reset: earliest, commit: after}
steps:
  - say: A till commits one payment and aborts another.
  - send 2 records to payments from till
  - begin transaction till
  - send 2 records to payments from till
  - abort transaction till
  - wait 6s
  - say: The leader is cut off, acknowledges three records on its own, and dies.
  - isolate broker 1
  - send 3 records to payments from kiosk
  - kill broker 1
  - wait until leader payments-0 is 2
  - heal
  - wait 4s
  - begin transaction till
  - send 1 record to payments from till
  - cut broker 2 controller 3
  - wait 3s
`;

const INSTANCE = "{app: clicks, window: 4s, grace: 4s, num.standby.replicas: 1, commit.interval.ms: 500}";
const STREAMS = `title: An instance dies
topics:
${["clicks", "views", "users", "click-rates", "click-pairs", "click-profiles"].map((topic) => `  ${topic}: {partitions: 3}`).join("\n")}
producers:
  site: {topic: clicks, rate: 4, keys: 9, key-prefix: user-, disorder: 10s}
streams:
  one: ${INSTANCE}
  two: ${INSTANCE}
  three: ${INSTANCE}
steps:
  - say: Three instances count clicks, and one of them dies.
  - start registry
  - wait 20s
  - kill streams three
  - wait 1s
`;

/** For each view, words that it shows only once the lab has answered it. */
const CONTENTS = {
  Cluster: "Lost: offsets 6 to 8",
  Logs: "Follow the end",
  Transactions: "its transaction was aborted",
  Messages: "1 record for orders",
  Charts: "UnderReplicatedPartitions",
  Settings: "min.insync.replicas",
};

/** Calls `look` at each stop, with its name. */
export async function tour(page: Page, klamm: Klamm, look: (name: string) => Promise<void>): Promise<void> {
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  const tab = (name: string) => page.getByRole("tab", { name }).click();
  const load = (scenario: string) =>
    page
      .locator("[type=file]")
      .setInputFiles({ name: "tour.yaml", mimeType: "text/yaml", buffer: Buffer.from(scenario) });
  await klamm.open("#free=standard&seed=1");
  await button("Pause").click();
  await expect(button("Start some traffic")).toBeVisible();
  await look("first");
  await tab("Streams");
  await expect(button("Start an example application")).toBeVisible();
  await look("no-streams");
  await tab("Cluster");

  for (const dialog of ["Scenarios", "New run", "Keys", "All actions", "Share"]) {
    await button(dialog).click();
    await expect(page.getByRole("dialog")).toBeVisible();
    await look(dialog.toLowerCase().replace(" ", "-"));
    if (dialog !== "Share") await page.keyboard.press("Escape");
  }
  await load(SCENARIO);
  await expect(page.getByText("1 of 2")).toBeVisible();
  await button("To the end").click();
  await expect(page.getByRole("list", { name: "The audit's totals" })).toContainText("3 lost");
  await look("guide");

  await button("Take over from here").click();
  await expect(button("Rewind to here")).toBeVisible();
  await expect(page.getByRole("list", { name: "The audit's totals" })).toContainText("3 lost");
  for (const [view, text] of Object.entries(CONTENTS)) {
    await tab(view);
    await expect(page.getByRole("tabpanel")).toContainText(text);
    await look(view.toLowerCase());
  }

  await tab("Cluster");
  for (const [place, name] of ["picture-legend", "log-legend"].entries()) {
    await button("Legend").nth(place).click();
    await expect(page.getByRole("dialog", { name: "How to read" })).toBeVisible();
    await look(name);
    await page.keyboard.press("Escape");
  }
  const prompt = page.getByRole("combobox", { name: "Action", exact: true });
  await prompt.fill("kill ");
  await expect(page.getByRole("listbox", { name: "Next words" })).toBeVisible();
  await look("completion");
  await prompt.fill("");
  await prompt.blur();
  await button("List them").click();
  // On its name, since the middle of a card may hold a replica.
  await page
    .getByRole("button", { name: /^broker 2 leads/ })
    .getByText("broker 2")
    .click();
  await expect(button("Kill")).toBeVisible();
  await look("broker");
  await tab("Transactions");
  await page.getByRole("rowheader").first().getByRole("button").click();
  await expect(page.getByText("Its story")).toBeVisible();
  await look("record");
  await tab("Messages");
  await page
    .getByRole("option", { name: /^Produce request/ })
    .last()
    .click();
  await expect(button("Drop this message")).toBeVisible();
  await look("message");

  await button("Share").click();
  await load(STREAMS);
  await expect(page.getByText("1 of 1")).toBeVisible();
  await button("To the end").click();
  await tab("Streams");
  await expect(page.getByRole("tabpanel")).toContainText("no owner");
  await button("Take over from here").click();
  await expect(page.getByRole("figure")).toContainText("stream time");
  await look("streams");
  await tab("Cluster");
  await page.getByRole("button", { name: /^three/ }).click();
  await expect(button("Wipe")).toBeVisible();
  await look("instance");
}
