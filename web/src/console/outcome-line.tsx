// How the last thing that the viewer asked for went.

import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Outcome, outcome, tell } from "../lab/acting";
import { isPlaying } from "../lab/state";
import { Dialog } from "../parts/dialog";
import { Icon } from "../parts/icon";
import { useSize } from "../parts/use-size";

const LOOKS = {
  pending: { tone: "plain", title: "Under way" },
  done: { tone: "good", title: "Done" },
  failed: { tone: "bad", title: "Failed" },
} as const;

function tellingOf({ state, text }: Outcome): string {
  if (state !== "pending") return text;
  return isPlaying.value ? "" : "The clock is paused, and time must pass for this to finish.";
}

export function OutcomeLine(): JSX.Element {
  const last = outcome.value;
  const words = useRef<HTMLSpanElement>(null);
  const { width } = useSize(words);
  const [isCut, setCut] = useState(false);
  const [opened, setOpened] = useState<Outcome | null>(null);
  const telling = last && tellingOf(last);
  useLayoutEffect(() => {
    setCut(words.current !== null && words.current.scrollHeight > words.current.clientHeight + 1);
  }, [last, telling, width]);

  return (
    <div class={`console-outcome tone-${LOOKS[last?.state ?? "pending"].tone}`}>
      <div class="console-status" role="status" data-outcome={last?.state}>
        {last && <Icon name={LOOKS[last.state].tone} />}
        <span class="console-words" ref={words}>
          {last && (
            <>
              <b>{LOOKS[last.state].title}</b> {last.asked && <code>{last.asked}</code>} <bdi>{telling}</bdi>
            </>
          )}
        </span>
      </div>
      {last?.state === "pending" && !isPlaying.value && (
        <button type="button" class="button" onClick={() => tell({ type: "play" })}>
          <Icon name="play" />
          Play on
        </button>
      )}
      {isCut && (
        <button type="button" class="button quiet" onClick={() => setOpened(last)}>
          Read all
        </button>
      )}
      {opened && (
        <Dialog title={LOOKS[opened.state].title} onClose={() => setOpened(null)}>
          {opened.asked && <code>{opened.asked}</code>}
          <p class="console-whole">{tellingOf(opened)}</p>
        </Dialog>
      )}
    </div>
  );
}
