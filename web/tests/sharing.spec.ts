import { readFile } from "node:fs/promises";
import { expect, test } from "./harness";

const button = (page, name) => page.getByRole("button", { name, exact: true });
const totals = (page) => page.getByRole("list", { name: "The audit's totals" });

async function share(page) {
  await button(page, "Share").click();
  const link = await page.getByRole("textbox", { name: "Link" }).inputValue();
  const hash = await page
    .getByRole("dialog")
    .getByText(/^[0-9a-f]{16}$/)
    .innerText();
  await page.keyboard.press("Escape");
  return { link: new URL(link).hash, hash };
}

test("a link from the live lab reproduces its trace hash in another lab", async ({ page, klamm }) => {
  await klamm.openLive();
  await klamm.act("create topic orders", "send 7 records to orders", "kill leader orders-0");
  const { link, hash } = await share(page);

  await klamm.open(link);
  await expect(page.getByRole("region", { name: "Remarks" })).toContainText(hash);
  await expect(totals(page)).toContainText("7 acknowledged");
  expect((await share(page)).hash).toBe(hash);

  await klamm.open(link.slice(0, -9));
  await expect(page.getByRole("alert")).toContainText("damaged or was cut short");
  await klamm.open(link.replace(/=.*~/, "=0.0.1~"));
  await expect(page.getByRole("alert")).toContainText("made by Klamm 0.0.1");
});

test("an exported run plays when it is imported, and a bad file names its line", async ({ page, klamm }) => {
  await klamm.open("#free=standard&seed=5&fast-failover");
  await klamm.act("create topic orders", "send 4 records to orders");
  await button(page, "Share").click();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    button(page, "Export as a scenario file").click(),
  ]);
  const text = await readFile(await download.path(), "utf8");
  expect(text).toContain("seed: 5");

  const upload = (contents) =>
    page
      .locator("[type=file]")
      .setInputFiles({ name: "mine.yaml", mimeType: "text/yaml", buffer: Buffer.from(contents) });
  await upload("steps:\n  - isolat broker 1\n");
  await expect(page.getByRole("alert")).toContainText("mine.yaml:2");
  await upload(text.replace("steps:\n", 'steps:\n  - say: "<img src=x> is <b>text</b>"\n'));
  await expect(page.getByRole("region", { name: "Narration" })).toContainText("<img src=x> is <b>text</b>");
  await button(page, "To the end").click();
  await expect(totals(page)).toContainText("4 acknowledged");
});
