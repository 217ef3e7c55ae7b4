import { expect, test } from "./harness";

test("a Produce request can be read, and dropping its reply makes the producer send it again", async ({
  page,
  klamm,
}) => {
  await klamm.open("#free=standard&seed=1&fast-failover");
  await klamm.act("create topic orders replicas=1,2,3", "add producer shop");
  await klamm.act('send 1 record to orders key k7 value "<b>tea</b>" from shop');
  await page.getByRole("tab", { name: "Messages" }).click();
  await page.getByRole("combobox", { name: "Machine" }).selectOption("client shop");

  const list = page.getByRole("listbox", { name: "Messages" });
  const requests = list.getByRole("option", { name: "Produce request from client shop to broker 1" });
  const replies = list.getByRole("option", { name: "Produce reply from broker 1 to client shop" });
  const panel = page.locator(".traffic-panel");
  await expect(requests).toContainText("1 record for orders-0");
  await requests.click();
  for (const field of ["acks -1 (all)", "base_sequence 0", 'key "k7"', 'value "<b>tea</b>"']) {
    await expect(panel).toContainText(field);
  }
  await klamm.checkAccessibility(".traffic, .traffic-panel");

  await list.press("ArrowDown");
  await expect(panel.getByRole("heading", { name: "Produce reply" })).toBeVisible();
  await panel.getByRole("button", { name: "Drop this message" }).click();
  await expect(klamm.outcome).toContainText("lost with its connection");
  await page.getByRole("button", { name: "Play", exact: true }).click();
  await klamm.act("wait 2s");

  // The leader knows the sequence number, so the second attempt gets the offset of the first.
  await expect(requests).toHaveCount(2);
  await expect(replies).toHaveText([/lost.*orders-0 at offset 0/, /reply\s*orders-0 at offset 0/]);
  await page.getByRole("checkbox", { name: "Only trouble" }).check();
  await expect(requests).toHaveCount(0);
  await replies.click();
  await expect(panel).toContainText("A rule dropped it");
  await expect(panel.getByRole("button", { name: "Drop this message" })).toBeDisabled();
});
