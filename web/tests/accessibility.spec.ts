import { expect, test } from "./harness";
import { tour } from "./harness/tour";

const MOST_STOPS = 300;

interface Stop {
  name: string;
  /** Within the view that is open, rather than around it. */
  isInView: boolean;
  /** On the screen, with a ring. */
  isShown: boolean;
}

function focusedStop(): Stop {
  const element = document.activeElement ?? document.body;
  const { top, bottom, width } = element.getBoundingClientRect();
  return {
    name: (element.ariaLabel ?? element.textContent ?? "").slice(0, 60),
    isInView: element.closest("[role=tabpanel]") !== null,
    isShown: width > 1 && bottom > 0 && top < innerHeight && getComputedStyle(element).outlineStyle !== "none",
  };
}

/** Whether a style animates anything, or a message changes its place, in sixty frames that show one. */
async function seesMotion(): Promise<boolean> {
  const places = new Map<Element, string | null>();
  for (let frames = 0; frames < 60; ) {
    await new Promise(requestAnimationFrame);
    if (document.getAnimations().length > 0) return true;
    const marks = [...document.querySelectorAll(".picture-flight [transform]")];
    for (const mark of marks) {
      const place = mark.getAttribute("transform");
      if ((places.get(mark) ?? place) !== place) return true;
      places.set(mark, place);
    }
    if (marks.length > 0) frames++;
  }
  return false;
}

// The two differ in colours and in layout, so that the tour meets all four.
for (const [colorScheme, viewport] of [
  ["light", { width: 1440, height: 900 }],
  ["dark", { width: 1024, height: 768 }],
] as const) {
  test.describe(colorScheme, () => {
    test.use({ colorScheme, viewport });

    test("no view, panel or dialog has a serious finding of axe-core", async ({ page, klamm }) => {
      await tour(page, klamm, (name) => test.step(name, () => klamm.checkAccessibility()));
    });
  });
}

test("the Tab key gets round every view, and always shows where it is", async ({ page, klamm }) => {
  await klamm.open("#free=standard&seed=1");
  await klamm.act("create topic orders", "send 5 records to orders");
  await page.keyboard.press("Escape");
  await page.keyboard.press("k");
  const views = ["Cluster", "Logs", "Transactions", "Streams", "Messages", "Charts", "Settings"];
  for (const [place, view] of views.entries()) {
    await page.keyboard.press(`${place + 1}`);
    await expect(page.getByRole("tab", { name: view })).toHaveAttribute("aria-selected", "true");
    const stops: Stop[] = [];
    // From the top of the page to the last control of the timeline.
    await page.getByRole("banner").getByRole("button").first().focus();
    while (stops.at(-1)?.name !== "To the present") {
      await page.keyboard.press("Tab");
      stops.push(await page.evaluate(focusedStop));
      expect(stops.length, `${view} traps the focus`).toBeLessThan(MOST_STOPS);
    }
    expect(stops.filter((stop) => stop.isInView).length, view).toBeGreaterThan(0);
    expect(
      stops.filter((stop) => !stop.isShown),
      view,
    ).toEqual([]);
  }
});

for (const reducedMotion of ["no-preference", "reduce"] as const) {
  const moves = reducedMotion === "no-preference";
  test(`with ${reducedMotion} for motion, messages ${moves ? "fly" : "stand still"}`, async ({ page, klamm }) => {
    await page.emulateMedia({ reducedMotion });
    await klamm.open("#free=single&seed=1");
    await klamm.act("create topic orders", "add producer shop topic=orders rate=10");
    await expect(page.locator(".picture-flight [transform]").first()).toBeAttached();
    expect(await page.evaluate(seesMotion)).toBe(moves);
  });
}
