// The keys that work anywhere on the page. A field, a dialog or a part that uses a key itself keeps it.

import { selection, view } from "../lab/selection";
import { changeSpeed, seek, step, togglePlay } from "../timeline/controls";
import { opener, VIEWS } from "./panels";

interface Binding {
  /** As `KeyboardEvent.key` has them, each with what it does. */
  keys: Record<string, () => void>;
  meaning: string;
}

export const BINDINGS: readonly Binding[] = [
  { keys: { " ": togglePlay, k: togglePlay }, meaning: "Play or pause" },
  {
    keys: { ArrowLeft: () => step("event", true), ArrowRight: () => step("event", false) },
    meaning: "The previous or the next event",
  },
  {
    keys: { ",": () => step("message", true), ".": () => step("message", false) },
    meaning: "The previous or the next message",
  },
  {
    keys: { Home: () => seek({ kind: "time", ms: 0 }), End: () => seek({ kind: "present" }) },
    meaning: "The start, or the present",
  },
  { keys: { "[": () => changeSpeed(-1), "]": () => changeSpeed(1) }, meaning: "Slower or faster" },
  {
    keys: Object.fromEntries(
      VIEWS.map(({ id }, place) => [
        String(place + 1),
        () => {
          view.value = id;
        },
      ]),
    ),
    meaning: VIEWS.map(({ label }) => label).join(", "),
  },
  { keys: { "/": () => document.getElementById("console-input")?.focus() }, meaning: "Type an action" },
  { keys: { n: () => document.getElementById("guide-next")?.click() }, meaning: "Go on in a scenario" },
  { keys: { s: opener("scenarios") }, meaning: "Choose a scenario" },
  {
    keys: {
      Escape: () => {
        selection.value = null;
      },
    },
    meaning: "Leave a field or a dialog, or clear the selection",
  },
  { keys: { "?": opener("keys") }, meaning: "This list" },
];

const FIELDS = "input:not([type=range], [type=checkbox]), select, textarea";

function belongsTo(target: Element, key: string): boolean {
  if (target.closest("dialog") || target.matches(FIELDS)) return true;
  if (target.matches("[type=range]")) return /^(Arrow|Home|End)/.test(key);
  return key === " " && target.matches("button, summary, input, [role=button]");
}

export function listenToKeys(): void {
  addEventListener("keydown", (event) => {
    const { target, key } = event;
    // Some layouts need Alt, or Alt and Control together, for a bracket.
    const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey) || (event.altKey && key.length > 1);
    if (event.defaultPrevented || isShortcut || !(target instanceof Element)) return;
    if (key === "Escape" && target instanceof HTMLElement && target.matches(FIELDS) && !target.closest("dialog")) {
      target.blur();
      return;
    }
    const obey = !belongsTo(target, key) && BINDINGS.find((binding) => key in binding.keys)?.keys[key];
    if (!obey) return;
    event.preventDefault();
    obey();
  });
}
