// A record's whole story. It is told as of the present, wherever the cursor is.

import { computed, useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { showFrame, tell } from "../lab/acting";
import { clock } from "../lab/state";
import { useAnswer } from "../lab/use-answer";
import { BadgeChip } from "../parts/badge";
import { Facts } from "../parts/facts";
import { classes, time } from "../parts/format";
import { Icon } from "../parts/icon";
import { RecordLinks } from "../parts/record-links";
import type { Chapter, RecordPlace } from "../protocol";
import "./record-panel.css";

/** Each asking costs an audit. */
const REST_MS = 1000;

const presentMs = computed(() => clock.value?.presentMs ?? 0);

function isAhead({ atMs, frame }: Chapter): boolean {
  const now = clock.value;
  if (!now || now.isAtPresent) return false;
  return frame === null ? atMs === null || atMs > now.cursorMs : frame > now.frame;
}

function ChapterItem({ chapter }: { chapter: Chapter }): JSX.Element {
  const { atMs, frame, text, tone } = chapter;
  const seek = (ms: number): void =>
    frame === null ? void tell({ type: "seek", to: { kind: "time", ms } }) : showFrame(frame);
  return (
    <li class={classes(`tone-${tone}`, isAhead(chapter) && "is-ahead")}>
      {atMs !== null && (
        <button type="button" class="link" title="Look at this moment" onClick={() => seek(atMs)}>
          {time(atMs)}
        </button>
      )}
      <p>
        {tone !== "plain" && <Icon name={tone} />}
        {text}
      </p>
    </li>
  );
}

/** Give it the place as its key. */
export function RecordPanel({ place }: { place: RecordPlace }): JSX.Element | null {
  const askings = useSignal(0);
  const { value: story, refusal } = useAnswer({ type: "record", place }, { follows: [askings] });
  const isCostly = story?.isCostly ?? false;
  const askAgain = (): void => {
    askings.value += 1;
  };
  useEffect(() => {
    if (isCostly) return;
    let askedMs = presentMs.peek();
    const timer = setInterval(() => {
      if (askedMs !== presentMs.peek()) askAgain();
      askedMs = presentMs.peek();
    }, REST_MS);
    return () => clearInterval(timer);
  }, [isCostly]);

  if (!story)
    return <p class="soft logs-record-absent">{refusal ? `Nothing to tell: ${refusal}.` : "Following the record…"}</p>;
  return (
    <div class="logs-record">
      <div class="logs-record-title">
        <h2>{story.title}</h2>
        <BadgeChip badge={story.fate} />
      </div>
      <p class="soft">{story.fate.meaning}.</p>
      <Facts facts={story.facts.slice(0, 2)} />
      <RecordLinks links={story.relatives} />
      <h3 class="label">Its story</h3>
      <ol class="logs-chapters" aria-label="Its story">
        {story.chapters.map((chapter, number) => (
          <ChapterItem key={number} chapter={chapter} />
        ))}
      </ol>
      {isCostly && (
        <button type="button" class="button" onClick={askAgain}>
          Bring it up to date
        </button>
      )}
      <h3 class="label">Details</h3>
      <Facts facts={story.facts.slice(2)} />
    </div>
  );
}
