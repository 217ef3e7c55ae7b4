import "./timeline.css";
import { useComputed } from "@preact/signals";
import type { JSX } from "preact";
import { tell } from "../lab/acting";
import { clock, isAtPresent, isPlaying, run } from "../lab/state";
import { count, sentence, time } from "../parts/format";
import { Icon } from "../parts/icon";
import { SPEEDS, seek, step, togglePlay } from "./controls";
import { zoomIn, zoomMs, zoomOut } from "./span";
import { Track } from "./track";

function Speed(): JSX.Element {
  const speed = useComputed(() => clock.value?.speed ?? 1).value;
  const lock = useComputed(() => (isAtPresent.value ? (clock.value?.lock ?? null) : null)).value;
  return (
    <select
      class="field"
      aria-label="Speed"
      title={lock === null ? "Speed" : sentence(lock)}
      disabled={lock !== null}
      value={speed}
      onChange={({ currentTarget }) => tell({ type: "speed", speed: Number(currentTarget.value) })}
    >
      {SPEEDS.map((speed) => (
        <option key={speed} value={speed}>
          {speed < 1 ? `1/${count(Math.round(1 / speed))}` : speed}×
        </option>
      ))}
    </select>
  );
}

function Readout(): JSX.Element {
  const now = clock.value;
  return (
    <div class="timeline-readout" title={`Simulated time. The trace hash up to here is ${now?.traceHash}.`}>
      <strong data-cursor>{time(now?.cursorMs ?? 0, now && now.speed < 0.01 ? 5 : 3)}</strong>
      <span class="soft">
        {now?.isAtPresent ? (now.isPlaying ? "running" : "paused") : `of ${time(now?.presentMs ?? 0, 1)}`}
      </span>
    </div>
  );
}

function Rewind(): JSX.Element {
  const obstacle = useComputed(() => clock.value?.noRewind ?? (isAtPresent.value ? "look at the past first" : null));
  return (
    <button
      type="button"
      class="button"
      aria-disabled={obstacle.value !== null}
      title={sentence(obstacle.value ?? "discards all that came after the cursor, so that you can do something else")}
      onClick={() => obstacle.value === null && tell({ type: "rewind" })}
    >
      <Icon name="rewind" />
      Rewind to here
    </button>
  );
}

export function Timeline(): JSX.Element {
  const isGuided = run.value?.isGuided;
  return (
    <section class="timeline" aria-label="Timeline">
      <div class="buttons">
        <button type="button" class="button square" title="Previous event" onClick={() => step("event", true)}>
          <Icon name="previous" />
        </button>
        <button type="button" class="button timeline-play" onClick={togglePlay}>
          <Icon name={isPlaying.value ? "pause" : "play"} />
          {isPlaying.value ? "Pause" : "Play"}
        </button>
        <button type="button" class="button square" title="Next event" onClick={() => step("event", false)}>
          <Icon name="next" />
        </button>
        <Speed />
      </div>
      <Readout />
      <Track />
      <div class="buttons">
        <button type="button" class="button quiet square" aria-label="Zoom in" title="Zoom in" onClick={zoomIn}>
          <Icon name="zoomIn" />
        </button>
        <button
          type="button"
          class="button quiet square"
          aria-label="Zoom out"
          title="Zoom out"
          aria-disabled={zoomMs.value === null}
          onClick={zoomOut}
        >
          <Icon name="zoomOut" />
        </button>
        {!isGuided && <Rewind />}
        <button
          type="button"
          class="button"
          aria-disabled={isAtPresent.value}
          onClick={() => seek({ kind: "present" })}
        >
          {isGuided ? "To the end" : "To the present"}
        </button>
      </div>
    </section>
  );
}
