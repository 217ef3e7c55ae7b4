// Which run is in view: it follows the address, and is opened again after a lost connection.

import { effect, signal } from "@preact/signals";
import type { Catalogue, Opening } from "../protocol";
import { outcome } from "./acting";
import { addressOf, HOME, isTour, openingOf } from "./address";
import { ask, connection, reasonOf } from "./connection";
import { selection, settingScope } from "./selection";
import { run, storyVersion, take } from "./state";

/** A private run ends with its connection, so the page keeps a link to it that is at most this old. */
const BOOKMARK_MS = 1000;

export const catalogue = signal<Catalogue | null>(null);
/** Why the run that the address names is not the one in view. */
export const openingFailure = signal<string | null>(null);

/** Whether the lesson in view leads on to the tour's next, and not to the course's. */
export const isTouring = signal(false);

let toResume: Opening | undefined;
let isBookmarkDue = false;
let lastAsked: Opening | undefined;

async function open(opening: Opening): Promise<void> {
  lastAsked = opening;
  await ask({ type: "open", opening });
  toResume = opening;
  openingFailure.value = null;
  selection.value = null;
  outcome.value = null;
  settingScope.value = { kind: "cluster" };
  catalogue.value = catalogue.peek() ?? (await ask({ type: "catalogue" }));
}

/** Rejects with the lab's reason, and then leaves the run in view as it is. */
export async function goTo(opening: Opening, isOnTour = false): Promise<void> {
  await open(opening);
  isTouring.value = isOnTour;
  history.pushState(null, "", addressOf(opening, isOnTour));
}

async function openOrFallBack(choose: () => Opening, hasRun: boolean): Promise<void> {
  let opening: Opening | undefined;
  try {
    isTouring.value = isTour(location.hash);
    opening = choose();
    await open(opening);
  } catch (error) {
    // One that the viewer has overtaken with another must leave that in view.
    const isOvertaken = opening !== undefined && opening !== lastAsked;
    if (connection.peek() !== "open" || isOvertaken) return;
    if (!hasRun) await open(HOME).catch(() => undefined);
    openingFailure.value = reasonOf(error);
  }
}

export function resume(): void {
  void openOrFallBack(() => toResume ?? openingOf(location.hash), false);
}

function bookmark(): void {
  const asOf = toResume;
  isBookmarkDue = false;
  if (run.peek()?.bootstrap !== null || run.peek()?.isGuided) return;
  ask({ type: "share", isWhole: true }).then(
    ({ link }) => {
      if (toResume === asOf) toResume = { kind: "link", link };
    },
    // The last link that could be made still holds.
    () => undefined,
  );
}

export function followAddress(): void {
  addEventListener("popstate", () => {
    if (connection.peek() === "open") void openOrFallBack(() => openingOf(location.hash), true);
    else toResume = undefined;
  });
  effect(() => {
    if (take.value < 0 || storyVersion.value < 0 || isBookmarkDue) return;
    isBookmarkDue = true;
    setTimeout(bookmark, BOOKMARK_MS);
  });
}
