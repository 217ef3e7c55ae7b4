import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { classes, count } from "../parts/format";
import { Icon } from "../parts/icon";
import type { Entry, EntryKind } from "../protocol";
import { CauseText, Chain, Subjects, ToneIcon, When } from "./pieces";

/** Those whose nearest cause is shown without a click. */
const EXPLAINED: readonly EntryKind[] = ["error", "election", "rebalance", "stall"];

/** Only the current entry is in the order of the Tab key. */
export function EntryRow({ entry, isCurrent }: { entry: Entry; isCurrent: boolean }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const tabIndex = isCurrent ? 0 : -1;
  const isAction = entry.kind === "action";
  const [nearest] = entry.causes;
  const isExplained = !isOpen && EXPLAINED.includes(entry.kind);
  return (
    <li class={classes("why-row why-entry", isOpen && "open")} data-entry={entry.number}>
      <button
        type="button"
        class="why-line"
        tabIndex={tabIndex}
        aria-expanded={isOpen}
        onClick={() => setOpen(!isOpen)}
      >
        {isAction ? (
          <span class="why-icon why-deed" title="An action">
            <Icon name="bolt" />
            <span class="unseen">Action: </span>
          </span>
        ) : (
          <ToneIcon tone={entry.tone} />
        )}
        <span class="why-text">
          <bdi class={classes(isAction && "mono why-deed")}>{entry.text}</bdi>
          {entry.count > 1 && <span class="why-count"> +{count(entry.count - 1)} like it</span>}
          {isExplained && (nearest ?? entry.meaning) !== null && (
            <span class="why-nearest">
              {nearest ? <CauseText cause={nearest} isFirst /> : entry.meaning}
              {entry.causes.length > 1 && <span class="why-further"> why?</span>}
            </span>
          )}
        </span>
      </button>
      <When frame={entry.frame} atMs={entry.atMs} tabIndex={tabIndex} />
      {isOpen && (
        <div class="why-more">
          <Chain causes={entry.causes} tabIndex={tabIndex} />
          {entry.meaning !== null && <p class="why-meaning">{entry.meaning}</p>}
          {entry.others.length > 0 && (
            <ul class="why-others" aria-label="Others like it">
              {entry.others.map((text, place) => (
                <li key={place}>
                  <span class="why-joint">also</span> <bdi>{text}</bdi>
                </li>
              ))}
            </ul>
          )}
          <Subjects subjects={entry.subjects} tabIndex={tabIndex} />
          {entry.source !== "lab" && <p class="why-source clip">Reported by {entry.source}</p>}
        </div>
      )}
    </li>
  );
}
