import "./guide.css";
import { useComputed } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { showFrame, tell } from "../lab/acting";
import { clock, frame, isPlaying } from "../lab/state";
import { useAnswer } from "../lab/use-answer";
import { classes, sentence } from "../parts/format";
import { Icon } from "../parts/icon";
import type { Beat, GuideLine } from "../protocol";
import { opener } from "../shell/panels";

const ICONS = { action: "bolt", outcome: "right", met: "good", failure: "bad" } as const;

/** What a step comes to is not given away before it has been played. */
function Lines({ lines }: { lines: readonly GuideLine[] }): JSX.Element {
  return (
    <ul class="guide-lines">
      {lines
        .filter((line) => line.kind === "action" || line.frame <= frame.value)
        .map((line, place) => (
          <li key={place} class={classes(line.kind, line.frame > frame.value && "ahead")}>
            <Icon name={ICONS[line.kind]} />
            <span>{line.text}</span>
          </li>
        ))}
    </ul>
  );
}

function Beats({ beats, currentFrame }: { beats: readonly Beat[]; currentFrame: number | undefined }): JSX.Element {
  return (
    <ol aria-live="polite">
      {beats.map((beat, place) => (
        <li key={place} class="guide-beat" aria-current={beat.frame === currentFrame ? "step" : undefined}>
          {beat.narration && <p>{beat.narration}</p>}
          <Lines lines={beat.lines} />
        </li>
      ))}
    </ol>
  );
}

export function GuidePanel(): JSX.Element | null {
  const isWorking = useComputed(() => clock.value?.work != null);
  const guide = useAnswer({ type: "guide" }, { follows: [isWorking] }).value;
  const scroller = useRef<HTMLElement>(null);
  const beats = guide?.beats ?? [];
  const reached = beats.filter((beat, place) => place === 0 || beat.frame <= frame.value);
  const endFrame = beats.at(-1)?.endFrame ?? 0;
  const isOver = guide?.verdict != null && frame.value >= endFrame;

  useEffect(() => {
    const element = scroller.current;
    const beat = element?.querySelector<HTMLElement>("[aria-current]");
    // At the start the introduction stays in view, and later the narration, however many lines follow it.
    element?.scrollTo({ top: beat && frame.peek() > (beats[0]?.frame ?? 0) ? beat.offsetTop - 4 : 0 });
  }, [reached.length, isOver, isPlaying.value]);

  if (!guide) return null;
  const earlier = beats.findLast((beat) => beat.frame < frame.value);
  const goOn = (): unknown => tell({ type: "playTo", frame: beats[reached.length]?.frame ?? endFrame });
  return (
    <section class="guide card" aria-labelledby="guide-title">
      <div class="guide-head">
        <h2 id="guide-title">{guide.title}</h2>
        <span class="soft">
          {reached.length} of {beats.length}
        </span>
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <section class="guide-text" aria-label="Narration" tabIndex={0} ref={scroller}>
        {guide.about && <p class="soft">{guide.about}</p>}
        <Beats beats={reached} currentFrame={reached.at(-1)?.frame} />
        {isOver && guide.verdict && (
          <p class={`guide-verdict tone-${guide.verdict.tone}`}>
            <strong>{sentence(guide.verdict.label)}.</strong> {sentence(guide.verdict.meaning)}
          </p>
        )}
      </section>
      <div class="buttons">
        <button
          type="button"
          class="button"
          aria-disabled={!earlier}
          onClick={() => earlier && showFrame(earlier.frame)}
        >
          Back
        </button>
        <button type="button" id="guide-next" class="button primary" onClick={isOver ? opener("scenarios") : goOn}>
          {isOver ? "More" : "Next"}
          <Icon name="right" />
        </button>
        <button
          type="button"
          class="button quiet"
          title="Keeps the cluster as it is here, drops the rest of the scenario, and leaves the rest to you"
          onClick={() => tell({ type: "rewind" })}
        >
          Take over from here
        </button>
      </div>
    </section>
  );
}
