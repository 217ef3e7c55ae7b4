import { signal } from "@preact/signals";

const query = matchMedia("(prefers-reduced-motion: reduce)");

/** For what scripts move. The styles see to their own transitions. */
export const prefersStillness = signal(query.matches);
query.addEventListener("change", () => {
  prefersStillness.value = query.matches;
});
