import type { Page } from "@playwright/test";
import { expect, type Klamm, test } from "./harness";
import { activeActiveTour, failoverTour, pictureOf, sitesTour } from "./harness/regions-tour";

/** Checks the view and the selection at each stop, in one colour scheme after the other. */
function checker(page: Page, klamm: Klamm): () => Promise<void> {
  let isDark = false;
  return async () => {
    isDark = !isDark;
    await page.emulateMedia({ colorScheme: isDark ? "dark" : "light" });
    await klamm.checkAccessibility("#stage, .inspector");
  };
}

function countAnimations(): { count: number } {
  const [counter, animate] = [{ count: 0 }, Element.prototype.animate];
  Element.prototype.animate = function (...given) {
    counter.count += 1;
    return animate.apply(this, given);
  };
  return counter;
}

test.use({ viewport: { width: 1024, height: 768 } });

test("a cut holds the mirror up, and a failover moves the clients and reports what it left", async ({
  page,
  klamm,
}) => {
  await failoverTour(page, klamm, checker(page, klamm));

  const { frame } = pictureOf(page);
  const glides = await page.evaluateHandle(countAnimations);
  await page.emulateMedia({ reducedMotion: "reduce" });
  await page.getByRole("list", { name: "Its story" }).getByRole("button").first().click();
  await expect(frame("west")).toContainText("shop");
  expect(await glides.jsonValue()).toEqual({ count: 0 });
  await page.emulateMedia({ reducedMotion: "no-preference" });
  await page.getByRole("button", { name: "To the present" }).click();
  await expect(frame("east")).toContainText("shop");
  expect(await glides.jsonValue()).toEqual({ count: 2 });
});

test("active/active has a mirror each way, and its copies are read-only", async ({ page, klamm }) => {
  await activeActiveTour(page, klamm, checker(page, klamm));
});

test("the sites of a stretched cluster share their columns", async ({ page, klamm }) => {
  await sitesTour(page, klamm, checker(page, klamm));
});

test("the keyboard picks a topology for free play", async ({ page, klamm }) => {
  await klamm.open("#free=single");
  await page.getByRole("button", { name: "New run" }).press("Enter");
  await page.getByRole("radio", { name: /standard/, checked: true }).focus();
  for (let step = 0; step < 4; step++) await page.keyboard.press("ArrowDown");
  await expect(page.getByRole("radio", { name: /active-passive/ })).toBeChecked();
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(/free=active-passive/);
  await expect(pictureOf(page).frame("east")).toContainText("standby");
});
