import "./inspector.css";
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { editSettings, type Selection, select, selection } from "../lab/selection";
import { useAnswer } from "../lab/use-answer";
import { RecordPanel } from "../logs/record-panel";
import { BadgeChip } from "../parts/badge";
import { Facts } from "../parts/facts";
import { sentence } from "../parts/format";
import { Icon } from "../parts/icon";
import { Offers } from "../parts/offers";
import { RecordLinks } from "../parts/record-links";
import type { Subject } from "../protocol";
import { MessagePanel } from "../traffic/message-panel";

function SubjectPanel({ subject }: { subject: Subject }): JSX.Element | null {
  const { value: inspection, refusal } = useAnswer({ type: "inspect", subject }, { restMs: 200 });
  if (!inspection) return refusal ? <p class="soft inspector-absent">{sentence(refusal)}</p> : null;
  const { title, about, badges, facts, related, records, offers, settings } = inspection;
  return (
    <div class="inspector-subject">
      <div class="inspector-title">
        <h2>{title}</h2>
        {badges.map((badge) => (
          <BadgeChip key={badge.label} badge={badge} />
        ))}
      </div>
      <p class="soft">{about}</p>
      <Offers offers={offers} />
      <Facts facts={facts} />
      <RecordLinks links={records} />
      <div class="inspector-links">
        {settings && (
          <button type="button" class="link" onClick={() => editSettings(settings)}>
            Its settings
          </button>
        )}
        {related.map(([name, other], place) => (
          <button key={place} type="button" class="link clip" onClick={() => select(other)}>
            {name}
          </button>
        ))}
      </div>
    </div>
  );
}

/** A choice made by keyboard brings the focus here, and closing takes it back. */
export function Inspector({ chosen }: { chosen: Selection }): JSX.Element {
  const panel = useRef<HTMLElement>(null);
  const opener = useRef<Element | null>(null);
  const key = JSON.stringify(chosen);
  useLayoutEffect(() => {
    const focused = document.activeElement;
    const isFromOutside = focused !== document.body && !panel.current?.contains(focused);
    if (isFromOutside) opener.current = focused;
    if (!isFromOutside || focused?.matches(":focus-visible")) panel.current?.focus();
    panel.current?.scrollTo({ top: 0 });
  }, [key]);
  useLayoutEffect(() => {
    const element = panel.current;
    return () => {
      const hasFocus = document.activeElement === document.body || element?.contains(document.activeElement);
      if (hasFocus && (opener.current instanceof HTMLElement || opener.current instanceof SVGElement))
        opener.current.focus();
    };
  }, []);
  return (
    <section class="inspector card fading" aria-label="Selection" tabIndex={-1} ref={panel}>
      <button
        type="button"
        class="button quiet square inspector-close"
        aria-label="Clear the selection"
        onClick={() => {
          selection.value = null;
        }}
      >
        <Icon name="close" />
      </button>
      {chosen.kind === "subject" && <SubjectPanel key={key} subject={chosen.subject} />}
      {chosen.kind === "record" && <RecordPanel key={key} place={chosen.place} />}
      {chosen.kind === "message" && <MessagePanel key={key} number={chosen.number} />}
    </section>
  );
}
