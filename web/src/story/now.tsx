// The notices at the cursor, the gravest first.

import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { scene } from "../lab/state";
import { plural, time } from "../parts/format";
import { Icon } from "../parts/icon";
import type { Notice, Tone } from "../protocol";
import { Chain, Subjects, ToneIcon } from "./pieces";
import type { Announce } from "./use-announcer";

const GRAVITY: Record<Tone, number> = { bad: 0, warning: 1, good: 2, plain: 3 };

export function Now({ announce }: { announce: Announce }): JSX.Element {
  const table = scene.notices.value;
  const notices = [...table.values()].sort((a, b) => GRAVITY[a.tone] - GRAVITY[b.tone] || a.sinceMs - b.sinceMs);
  /** What the viewer has opened or closed. The gravest is open until they say otherwise. */
  const [chosen, setChosen] = useState<ReadonlyMap<string, boolean>>(new Map());
  const choose = (id: string, isOpen: boolean): void =>
    setChosen((old) => new Map([...old].filter(([known]) => table.has(known))).set(id, isOpen));

  const isOpen = (notice: Notice): boolean => chosen.get(notice.id) ?? notice === notices[0];
  // An open notice can push the others out of sight.
  const isAnyOpen = notices.some(isOpen);
  const foldAll = (): void => setChosen(new Map(notices.map(({ id }) => [id, !isAnyOpen])));

  const last = useRef(table);
  useEffect(() => {
    announce(notices.filter((notice) => !last.current.has(notice.id)).map((notice) => notice.title));
    last.current = table;
  }, [table]);

  return (
    <section class="why-now" aria-label="Now">
      <div class="why-head">
        <h2 class="label">Now</h2>
        {notices.length === 0 ? (
          <p class="why-calm tone-good">
            <Icon name="good" />
            Nothing is stalled or failing
          </p>
        ) : (
          <p class="soft">
            {plural(notices.length, "thing")} amiss
            {notices.length > 1 && (
              <button type="button" class="link why-fold" onClick={foldAll}>
                {isAnyOpen ? "List them" : "Explain them"}
              </button>
            )}
          </p>
        )}
      </div>
      {notices.length > 0 && (
        <ul class="why-list fading">
          {notices.map((notice) => (
            <NoticeRow key={notice.id} notice={notice} isOpen={isOpen(notice)} choose={choose} />
          ))}
        </ul>
      )}
    </section>
  );
}

interface RowProps {
  notice: Notice;
  isOpen: boolean;
  choose(id: string, isOpen: boolean): void;
}

function NoticeRow({ notice, isOpen, choose }: RowProps): JSX.Element {
  return (
    <li class={`why-row why-notice tone-${notice.tone}`}>
      <button type="button" class="why-line" aria-expanded={isOpen} onClick={() => choose(notice.id, !isOpen)}>
        <ToneIcon tone={notice.tone} />
        <bdi class="why-text">{notice.title}</bdi>
        <span class="why-icon soft">
          <Icon name={isOpen ? "down" : "right"} />
        </span>
      </button>
      {isOpen && (
        // A graver notice must not close the one that has the focus.
        <div class="why-more" onFocusIn={() => choose(notice.id, true)}>
          <Chain causes={notice.causes} />
          <p class="why-meaning">
            {notice.meaning} <span class="why-since">Since {time(notice.sinceMs, 2)}.</span>
          </p>
          <Subjects subjects={notice.subjects} />
        </div>
      )}
    </li>
  );
}
