// What notices and entries are both made of.

import type { JSX } from "preact";
import { showFrame } from "../lab/acting";
import { subjectName } from "../lab/names";
import { select } from "../lab/selection";
import { time } from "../parts/format";
import { Icon } from "../parts/icon";
import type { Cause, Subject, Tone } from "../protocol";

/** Deeper causes are indented no further, so that their words keep room. */
const DEEPEST = 4;
const TONE_NAMES: Record<Tone, string> = { plain: "", good: "Good: ", warning: "Warning: ", bad: "Grave: " };

export function ToneIcon({ tone }: { tone: Tone }): JSX.Element {
  return (
    <span class={`why-icon tone-${tone}`}>
      <Icon name={tone} />
      <span class="unseen">{TONE_NAMES[tone]}</span>
    </span>
  );
}

export function When({ frame, atMs, tabIndex }: { frame: number; atMs: number; tabIndex?: number }): JSX.Element {
  return (
    <button
      type="button"
      class="why-when"
      tabIndex={tabIndex}
      aria-label={`Go to ${time(atMs, 2)}`}
      title={`Go to ${time(atMs)}`}
      onClick={() => showFrame(frame)}
    >
      {time(atMs, 2)}
    </button>
  );
}

export function CauseText({ cause, isFirst }: { cause: Cause; isFirst: boolean }): JSX.Element {
  return (
    <span>
      <span class="why-joint">{isFirst ? "because" : "and"}</span> <bdi>{cause.text}</bdi>
      {cause.action !== null && (
        <>
          {" "}
          <code class="why-action">{cause.action}</code>
        </>
      )}
    </span>
  );
}

/** Each cause stands under what it explains. */
export function Chain({ causes, tabIndex }: { causes: readonly Cause[]; tabIndex?: number }): JSX.Element | null {
  if (causes.length === 0) return null;
  return (
    <ol class="why-chain" aria-label="Causes">
      {causes.map((cause, place) => (
        <li key={place} style={{ "--depth": `${Math.min(cause.depth, DEEPEST)}` }}>
          <CauseText cause={cause} isFirst={cause.depth > (causes[place - 1]?.depth ?? -1)} />
          <When frame={cause.frame} atMs={cause.atMs} tabIndex={tabIndex} />
        </li>
      ))}
    </ol>
  );
}

export function Subjects({
  subjects,
  tabIndex,
}: {
  subjects: readonly Subject[];
  tabIndex?: number;
}): JSX.Element | null {
  if (subjects.length === 0) return null;
  return (
    <div class="why-subjects">
      {subjects.map((subject, place) => {
        const name = subjectName(subject);
        return (
          <button
            key={place}
            type="button"
            class="clip"
            tabIndex={tabIndex}
            aria-label={`Inspect ${name}`}
            title={`Inspect ${name}`}
            onClick={() => select(subject)}
          >
            {name}
          </button>
        );
      })}
    </div>
  );
}
