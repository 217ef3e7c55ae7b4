import { test } from "./harness";
import { tour } from "./harness/tour";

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
