// Pictures of every view at two sizes, light and dark, for someone to look at.

import { test } from "../tests/harness";
import { activeActiveTour, failoverTour, sitesTour } from "../tests/harness/regions-tour";
import { tour } from "../tests/harness/tour";

/** For the last answers to arrive and be drawn. */
const SETTLE_MS = 400;

for (const viewport of [
  { width: 1440, height: 900 },
  { width: 1024, height: 768 },
]) {
  for (const visit of [tour, failoverTour, activeActiveTour, sitesTour]) {
    test(`screenshots of ${visit.name} at ${viewport.width}`, async ({ page, klamm }, info) => {
      await page.setViewportSize(viewport);
      await visit(page, klamm, async (name) => {
        for (const colorScheme of ["dark", "light"] as const) {
          await page.emulateMedia({ colorScheme });
          await page.waitForTimeout(SETTLE_MS);
          await page.screenshot({ path: `${info.project.outputDir}/${name}-${viewport.width}-${colorScheme}.png` });
        }
      });
    });
  }
}
