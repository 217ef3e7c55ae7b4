// Free play's tools: the console, the builder and the settings editor.

import { expect, test } from "./harness";

const RUN = "#free=standard&seed=1&fast-failover";

test("an action is completed and taken by keyboard, and a misspelt one says what was meant", async ({
  page,
  klamm,
}) => {
  await klamm.open(RUN);
  const input = page.getByRole("combobox", { name: "Action" });
  const options = page.getByRole("listbox", { name: "Next words" }).getByRole("option");

  await input.pressSequentially("iso");
  await expect(options).toHaveText([/^isolate.*Cuts it off from the other nodes/]);
  await input.press("Tab");
  await expect(options.first()).toContainText("One broker, by its id");
  await input.press("ArrowDown");
  await expect(options.first()).toHaveAttribute("aria-selected", "true");
  await klamm.checkAccessibility(".console");
  await input.press("Enter");
  await expect(options).toHaveText([/^1/, /^2/, /^3/]);
  await input.press("ArrowUp");
  await expect(options.last()).toHaveAttribute("aria-selected", "true");
  await input.press("Tab");
  await expect(input).toHaveValue("isolate broker 3 ");
  await input.press("Enter");
  await expect(klamm.outcome).toContainText("Done isolate broker 3");

  await klamm.enter("kill brokr 1");
  await expect(klamm.outcome).toHaveAttribute("data-outcome", "failed");
  await expect(klamm.outcome).toContainText("did you mean `broker`?");

  await input.press("ArrowUp");
  await input.press("ArrowUp");
  await expect(input).toHaveValue("isolate broker 3");

  await input.fill("kill ");
  await expect(options.first()).toBeVisible();
  await input.press("Tab");
  await expect(input).not.toBeFocused();
  await expect(options).toHaveCount(0);
});

test("an action is built and taken by mouse", async ({ page, klamm }) => {
  await klamm.open(RUN);
  await page.getByRole("button", { name: "All actions" }).click();
  const builder = page.getByRole("dialog", { name: "All actions" });
  await builder.getByRole("button", { name: /^slow END END TIME/ }).click();
  await expect(builder.getByLabel("As text")).toHaveText("slow broker 1 broker 2 30ms");

  await builder.getByLabel("Node or client").last().selectOption("controller");
  await builder.getByLabel("Controller", { exact: true }).selectOption("3");
  await builder.getByLabel("Suggestions for Time").selectOption("2s");
  await expect(builder.getByLabel("As text")).toHaveText("slow broker 1 controller 3 2s");
  await klamm.checkAccessibility("dialog[open]");
  await builder.getByRole("button", { name: "Do it" }).click();
  await expect(builder).toBeHidden();
  await expect(klamm.outcome).toContainText("Done slow broker 1 controller 3 2s");
});

test("a topic's min.insync.replicas is refused, changed, felt by a producer and restored", async ({ page, klamm }) => {
  await klamm.open(RUN);
  await klamm.act("create topic orders replicas=1,2,3", "add producer shop retries=0", "stop broker 3");
  await page.getByRole("tab", { name: /Settings/ }).click();
  await page.getByRole("combobox", { name: "Settings of" }).selectOption("topic orders");
  await page.getByLabel("Search settings").fill("insync");
  const row = page.getByLabel("Settings of topic orders").getByRole("form", { name: "min.insync.replicas" });
  const value = row.getByRole("textbox");
  await expect(value).toHaveValue("2");

  await value.fill("0");
  await row.getByRole("button", { name: "Set", exact: true }).click();
  await expect(row.getByRole("alert")).toContainText("Value must be at least 1");
  await value.fill("3");
  await row.getByRole("button", { name: "Set", exact: true }).click();
  await expect(row).toContainText("Set for this topic");
  await klamm.checkAccessibility(".settings");
  await klamm.act("wait 100ms", "send 1 record to orders from shop");
  await expect(klamm.outcome).toContainText("NOT_ENOUGH_REPLICAS");

  await row.getByRole("button", { name: "Restore default" }).click();
  await expect(value).toHaveValue("2");
});
