import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { showFrame } from "../lab/acting";
import { clock, storyVersion } from "../lab/state";
import { useAnswer } from "../lab/use-answer";
import { time } from "../parts/format";
import { Icon } from "../parts/icon";
import { useSize } from "../parts/use-size";
import type { Mark, Tone } from "../protocol";
import { seek } from "./controls";
import { heldSpan, roundUp, type Span, span } from "./span";

const MARK_PX = 16;
const TICK_PX = 80;

function percent(ms: number, { fromMs, toMs }: Span): string {
  return `${Math.min(100, Math.max(0, (100 * (ms - fromMs)) / (toMs - fromMs)))}%`;
}

const WEIGHTS: Record<Tone, number> = { plain: 0, good: 1, warning: 2, bad: 4 };
const weightOf = (mark: Mark): number => (mark.isAction && mark.tone !== "bad" ? 3 : WEIGHTS[mark.tone]);

/** Marks of neighbouring places may still touch. The weightier then stands for both. */
function apart(marks: readonly Mark[], leastMs: number): Mark[] {
  const kept: Mark[] = [];
  for (const mark of marks) {
    const last = kept.at(-1);
    if (!last || mark.atMs - last.atMs >= leastMs) kept.push(mark);
    else kept.splice(-1, 1, { ...(weightOf(mark) > weightOf(last) ? mark : last), count: last.count + mark.count });
  }
  return kept;
}

/** The keys step from event to event, so the marks are for the pointer only. */
function Marks({ width }: { width: number }): JSX.Element {
  const shown = span.value;
  const places = Math.max(1, Math.floor(width / MARK_PX));
  const marks = useAnswer({ type: "marks", ...shown, places }, { follows: [storyVersion], restMs: 250 }).value ?? [];
  const inView = marks.filter((mark) => mark.atMs >= shown.fromMs && mark.atMs <= shown.toMs);
  return (
    <div class="timeline-marks" aria-hidden="true">
      {apart(inView, (0.8 * (shown.toMs - shown.fromMs)) / places).map((mark, place) => (
        <button
          key={place}
          type="button"
          tabIndex={-1}
          class={mark.isAction ? "action" : `tone-${mark.tone}`}
          style={{ left: percent(mark.atMs, shown) }}
          title={`${time(mark.atMs)}: ${mark.text}${mark.count > 1 ? `, and ${mark.count - 1} more` : ""}`}
          onClick={() => showFrame(mark.frame)}
        >
          <Icon name={mark.isAction ? "bolt" : mark.tone} />
        </button>
      ))}
    </div>
  );
}

function Ticks({ width }: { width: number }): JSX.Element {
  const shown = span.value;
  const stride = roundUp(((shown.toMs - shown.fromMs) * TICK_PX) / Math.max(width, TICK_PX));
  const first = Math.ceil(shown.fromMs / stride);
  const ticks = Array.from({ length: Math.floor(shown.toMs / stride) - first + 1 }, (_, n) => (first + n) * stride);
  const decimals = Math.max(0, 3 - Math.floor(Math.log10(stride)));
  return (
    <div class="timeline-ticks" aria-hidden="true">
      {ticks.map((ms) => (
        <span key={ms} style={{ left: percent(ms, shown) }}>
          {time(ms, decimals)}
        </span>
      ))}
    </div>
  );
}

function Slider(): JSX.Element | null {
  const dragged = useSignal<number | null>(null);
  const [now, shown] = [clock.value, span.value];
  if (now === null) return null;
  const cursorMs = dragged.value ?? now.cursorMs;
  const letGo = (): void => {
    heldSpan.value = null;
    dragged.value = null;
  };
  return (
    <>
      <div class="timeline-rail">
        <div class="known" style={{ width: percent(now.presentMs, shown) }} />
        <div class="passed" style={{ width: percent(cursorMs, shown) }} />
      </div>
      <input
        type="range"
        aria-label="Time"
        aria-valuetext={time(cursorMs)}
        min={shown.fromMs}
        max={shown.toMs}
        step="any"
        value={cursorMs}
        onPointerDown={() => {
          heldSpan.value = shown;
        }}
        onPointerUp={letGo}
        onPointerCancel={letGo}
        onInput={({ currentTarget }) => {
          const ms = Math.min(currentTarget.valueAsNumber, now.presentMs);
          if (heldSpan.peek() !== null) dragged.value = ms;
          void seek(ms < now.presentMs ? { kind: "time", ms } : { kind: "present" });
        }}
      />
    </>
  );
}

export function Track(): JSX.Element {
  const track = useRef<HTMLDivElement>(null);
  const { width } = useSize(track);
  return (
    <div class="timeline-track" ref={track}>
      <Marks width={width} />
      <Slider />
      <Ticks width={width} />
    </div>
  );
}
