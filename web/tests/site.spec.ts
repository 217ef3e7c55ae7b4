// What only the static site has.

import { expect, test } from "./harness";
import { SITE } from "./harness/site";

test.skip(SITE === undefined, "`cargo xtask site --test` runs these");

test("the site opens on a cluster to play with, which takes every codec, and offers no live lab", async ({
  page,
  klamm,
}) => {
  await klamm.open("");
  await klamm.act("create topic orders");
  for (const codec of ["gzip", "snappy", "lz4", "zstd"]) {
    await klamm.act(`add producer ${codec} compression.type=${codec}`, `send 5 records to orders from ${codec}`);
  }
  await klamm.act(
    "add consumer billing topics=orders auto.offset.reset=earliest",
    "wait until consumer billing processed 20",
  );
  await expect(page.getByRole("button", { name: "Live lab" })).toHaveCount(0);
});

test("a site whose engine is missing says so", async ({ page, klamm }) => {
  await page.context().route("**/*.wasm", (route) => route.fulfill({ status: 404 }));
  await klamm.open("");
  await expect(page.getByRole("alert")).toContainText("simulator cannot be loaded: its server answers 404");
});
