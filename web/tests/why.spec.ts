import { expect, test } from "./harness";

const FREE = "#free=standard&seed=1&fast-failover";

test("a refused write is explained down to the two kills", async ({ page, klamm }) => {
  await klamm.open(FREE);
  const now = page.getByRole("region", { name: "Now", exact: true });
  const past = page.getByRole("region", { name: "What happened" });
  await expect(now).toContainText("Nothing is stalled or failing");

  await klamm.act(
    "create topic orders replicas=1,2,3",
    "add producer shop enable.idempotence=false retries=0",
    "kill broker 2",
    "kill broker 3",
    "wait until isr orders-0 is 1",
    "send 1 record to orders from shop",
  );
  await expect(now.getByRole("button", { name: /orders-0 is below min ISR/ })).toHaveAttribute("aria-expanded", "true");

  const words = "failed to write 1 record to orders-0: NOT_ENOUGH_REPLICAS";
  const failure = past.getByRole("listitem").filter({ hasText: words });
  await expect(failure).toContainText("because the ISR of orders-0 fell below its minimum of 2");
  await failure.getByRole("button", { name: words }).click();
  const causes = failure.getByRole("list", { name: "Causes" }).getByRole("listitem");
  await expect(causes).toHaveText([
    /^because the ISR of orders-0/,
    /^because broker [23] was fenced: its heartbeats stopped/,
    /^because broker ([23]) was killed kill broker \1/,
    /^and broker [23] was fenced: its heartbeats stopped/,
    /^because broker ([23]) was killed kill broker \1/,
  ]);
  await expect(failure).toContainText("Fewer replicas are in sync than min.insync.replicas");
  await klamm.checkAccessibility(".why");

  await causes.filter({ hasText: "kill broker 2" }).getByRole("button", { name: "Go to" }).click();
  await expect(past.getByRole("listitem").first()).toContainText("kill broker 2");
  await expect(failure).toHaveCount(0);
  await expect(now).toContainText("broker 2 is down, and not yet fenced");
});

test("a rebalance says its cause, and the focus stays while entries arrive", async ({ page, klamm }) => {
  const reader = "topic=orders group.id=billing session.timeout.ms=2000 heartbeat.interval.ms=200";
  await klamm.open(FREE);
  await klamm.act("create topic orders partitions=2", `add consumer a ${reader}`, `add consumer b ${reader}`);
  await klamm.act("wait until consumer a holds 1", "wait until consumer b holds 1", "kill consumer a");
  const past = page.getByRole("region", { name: "What happened" });
  const kill = past.getByRole("button", { name: "Action: kill consumer a" });
  await kill.focus();

  const rebalance = past.getByRole("button", { name: /began to rebalance.*lost member "a", which sent no heartbeat/ });
  await expect(rebalance).toBeAttached();
  await expect(kill).toBeFocused();

  await past.getByRole("searchbox").fill("began killed");
  await expect(kill).not.toBeAttached();
  await expect(past.getByRole("listitem").last()).toContainText('group "billing" began to rebalance');
  await rebalance.press("Enter");
  await expect(past.getByRole("list", { name: "Causes" })).toContainText("client a was killed kill consumer a");
  await past.getByRole("button", { name: "Inspect group billing" }).click();
  await expect(past.getByRole("checkbox", { name: "Only the selection" })).toBeVisible();
});
