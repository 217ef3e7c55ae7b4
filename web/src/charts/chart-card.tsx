// One metric: its name, its value in words, its plot and its meaning.

import type { JSX } from "preact";
import { useId, useRef } from "preact/hooks";
import { tell } from "../lab/acting";
import { fullNameOf } from "../lab/names";
import { clock } from "../lab/state";
import { classes, time } from "../parts/format";
import { Icon } from "../parts/icon";
import { useSize } from "../parts/use-size";
import type { Chart, Series } from "../protocol";
import { HEIGHT, Plot, strokeOf } from "./plot";
import { amount, GUTTER, shareOf } from "./scale";

/** The stretches that an arrow key moves by with Shift. */
const LONG_STRIDE = 10;

interface Props {
  chart: Chart;
  /** The time that is being read in all charts, in place of the cursor's. */
  probeMs: number | null;
  isTabStop: boolean;
  onProbe(ms: number | null): void;
  onFocus(): void;
  /** To another chart, so many further on. */
  onLeave(by: number): void;
}

export function ChartCard({ chart, probeMs, isTabStop, onProbe, onFocus, onLeave }: Props): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const { width } = useSize(box);
  const meaning = useId();
  const lengthMs = chart.toMs - chart.fromMs;
  const read = ({ values, atCursor }: Series): string => {
    if (probeMs === null) return amount(atCursor);
    return amount(values[Math.min(Math.floor(shareOf(probeMs, chart) * values.length), values.length - 1)]);
  };
  const lone = chart.series.find((series) => series.name === "");
  const unit = (value: string): string => (value === "1" ? chart.unit.replace(/^(\w+)s\b/, "$1") : chart.unit);
  const tone = probeMs === null ? chart.tone : "plain";
  const readings = chart.series.map((series) =>
    `${fullNameOf(series.name)} ${read(series)} ${unit(read(series))}`.trim(),
  );

  function within(ms: number): number {
    return Math.max(chart.fromMs, clock.peek()?.startMs ?? 0, Math.min(ms, chart.toMs, clock.peek()?.presentMs ?? 0));
  }

  function timeUnder(event: MouseEvent): number {
    const x = event.clientX - (box.current?.getBoundingClientRect().left ?? 0);
    return within(chart.fromMs + ((x - GUTTER) / (width - GUTTER)) * lengthMs);
  }

  function seek(ms: number): void {
    void tell({ type: "seek", to: { kind: "time", ms } });
    onProbe(null);
  }

  function press(event: KeyboardEvent): void {
    const at = probeMs ?? clock.peek()?.cursorMs ?? 0;
    const stride = (lengthMs / (chart.series[0]?.values.length ?? 100)) * (event.shiftKey ? LONG_STRIDE : 1);
    const keys: Record<string, (() => void) | false> = {
      ArrowLeft: () => onProbe(within(at - stride)),
      ArrowRight: () => onProbe(within(at + stride)),
      Home: () => onProbe(within(chart.fromMs)),
      End: () => onProbe(within(chart.toMs)),
      ArrowUp: () => onLeave(-1),
      ArrowDown: () => onLeave(1),
      Enter: probeMs !== null && (() => seek(probeMs)),
      Escape: probeMs !== null && (() => onProbe(null)),
    };
    const obey = keys[event.key];
    if (!obey || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    obey();
  }

  return (
    <section class="charts-card" aria-label={chart.name}>
      <div class="charts-head">
        <h3 class="clip" title={chart.name}>
          {chart.name}
        </h3>
        <p class={classes("charts-value", tone !== "plain" && `is-alarming tone-${tone}`)}>
          {tone !== "plain" && <Icon name={tone} />}
          {lone && <strong>{read(lone)} </strong>}
          <span>{lone ? unit(read(lone)) : chart.unit}</span>
        </p>
      </div>
      <div
        ref={box}
        class="charts-plot"
        style={{ height: `${HEIGHT}px` }}
        role="slider"
        tabIndex={isTabStop ? 0 : -1}
        aria-label={`${chart.name} over time`}
        aria-describedby={meaning}
        aria-valuemin={chart.fromMs}
        aria-valuemax={chart.toMs}
        aria-valuenow={Math.round(probeMs ?? clock.peek()?.cursorMs ?? 0)}
        aria-valuetext={`At ${probeMs === null ? "the cursor" : time(probeMs, 2)}: ${readings.join(", ") || "nothing"}`}
        onPointerMove={(event) => onProbe(timeUnder(event))}
        onPointerLeave={() => onProbe(null)}
        onClick={(event) => seek(timeUnder(event))}
        onKeyDown={press}
        onFocus={onFocus}
      >
        {width > GUTTER && <Plot chart={chart} width={width} probeMs={probeMs} />}
        {chart.series.length === 0 && <span class="charts-nothing">Nothing to show in this time</span>}
      </div>
      {!lone && chart.series.length > 0 && (
        <ul class="charts-legend">
          {chart.series.map((series, place) => (
            <li key={series.name}>
              <svg width="22" height="8" aria-hidden="true">
                <path class="charts-line" d="M0 4H22" {...strokeOf(place)} />
              </svg>
              <span class="clip" title={fullNameOf(series.name)}>
                {fullNameOf(series.name)}:
              </span>{" "}
              <strong>{read(series)}</strong>
            </li>
          ))}
        </ul>
      )}
      <p id={meaning} class="charts-meaning">
        {chart.meaning}
      </p>
    </section>
  );
}
