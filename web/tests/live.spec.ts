// The live run, which the page shares with outside clients and with `klamm do`.

import { expect, test } from "./harness";
import { OutsideClient } from "./harness/outside-client";

const CLIENT_ID = "<b>billing</b> é";

test("a real client appears by name, and holds time until it leaves", async ({ page, klamm }) => {
  const lab = await klamm.openLive("--brokers", "1");
  const picture = page.locator(".picture");
  const timeline = page.getByRole("region", { name: "Timeline" });
  const [speed, rewind] = [timeline.getByLabel("Speed"), timeline.getByRole("button", { name: "Rewind to here" })];
  const billing = picture.getByRole("button", { name: CLIENT_ID });
  const lookAtTheStart = (): Promise<void> => timeline.getByRole("slider", { name: "Time" }).press("Home");

  await timeline.getByRole("button", { name: "Pause" }).click();
  await expect(timeline).toContainText("paused");
  const client = new OutsideClient(lab, CLIENT_ID, "invoices");
  try {
    for (let number = 0; number < 37; number += 1) client.write(`invoice ${number}`);
    await expect(billing).toContainText(CLIENT_ID);
    await expect(billing).toContainText("37 written");
    await expect(picture).toContainText("invoices");
    await expect(page.locator("b", { hasText: /^billing$/ })).toHaveCount(0);
    await expect(timeline).toContainText("running");
    await expect(speed).toBeDisabled();

    await lookAtTheStart();
    await expect(billing).toHaveCount(0);
    await expect(rewind).toBeDisabled();
    // The cluster goes on behind the cursor's back.
    client.write("one more");
    await lab.do("wait until high-watermark invoices-0 is 38");
    await expect(billing).toHaveCount(0);
    await timeline.getByRole("button", { name: "To the present" }).click();
    await expect(billing).toContainText("38 written");
  } finally {
    await client.stop();
  }

  await expect(speed).toBeEnabled();
  await timeline.getByRole("button", { name: "Pause" }).click();
  await expect(timeline).toContainText("paused");
  await lookAtTheStart();
  await rewind.click();
  await expect.poll(() => lab.told).toContain("is rewound");
  await timeline.getByRole("button", { name: "Play" }).click();
  await klamm.act("create topic invoices");
  await expect(billing).toHaveCount(0);
});

test("`klamm do` shows on the page, which says when it has lost the lab and finds the next", async ({
  page,
  klamm,
}) => {
  const lab = await klamm.openLive("--brokers", "1");
  const picture = page.locator(".picture");
  const loss = page.getByRole("alert").filter({ hasText: "lost the lab" });
  await lab.do("create topic before");
  await expect(picture).toContainText("before");

  await lab.stop();
  await expect(loss).toBeVisible();
  await expect(picture).toContainText("before");

  await lab.start();
  await expect(loss).toHaveCount(0);
  await klamm.act("create topic afterwards");
  await expect(picture).toContainText("afterwards");
  await expect(picture).not.toContainText("before");
});
