// The lines of one chart, with its axes, the cursor, and the place that is being read.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { clock } from "../lab/state";
import { count } from "../parts/format";
import type { Chart } from "../protocol";
import { axisAmount, ceilingOver, GUTTER, shareOf, stairs, ticks } from "./scale";

export const HEIGHT = 70;
const TOP = 7;
const FLOOR = HEIGHT - 17;
const PIXELS_PER_TICK = 52;
const HUES = 6;
/** Their number has no factor in common with that of the hues, so thirty series all differ. */
const DASHES = [undefined, "6 3", "1.5 3", "9 3 2 3", "3 3"];

export function strokeOf(place: number): { stroke: string; "stroke-dasharray": string | undefined } {
  return { stroke: `var(--hue-${(place % HUES) + 1})`, "stroke-dasharray": DASHES[place % DASHES.length] };
}

interface Props {
  chart: Chart;
  width: number;
}

export function Plot({ chart, width, probeMs }: Props & { probeMs: number | null }): JSX.Element {
  const lines = useMemo(() => <Lines chart={chart} width={width} />, [chart, width]);
  const x = probeMs === null ? null : xOf(probeMs, { chart, width });
  return (
    <svg width={width} height={HEIGHT} aria-hidden="true">
      {lines}
      {x !== null && <path class="charts-probe" d={`M${x} ${TOP - 3}V${FLOOR}`} />}
      <Cursor chart={chart} width={width} />
    </svg>
  );
}

function xOf(ms: number, { chart, width }: Props): number {
  return Math.round(10 * (GUTTER + shareOf(ms, chart) * (width - GUTTER))) / 10;
}

function Lines({ chart, width }: Props): JSX.Element {
  const highest = chart.series.reduce((most, { values }) => Math.max(most, ...values.map((value) => value ?? 0)), 0);
  const ceiling = ceilingOver(highest);
  const y = (value: number): number => Math.round(10 * (FLOOR - (value / ceiling) * (FLOOR - TOP))) / 10;
  return (
    <g>
      <path class="charts-grid" d={`M${GUTTER} ${TOP}H${width}M${GUTTER} ${FLOOR}H${width}`} />
      {[0, ceiling].map((value) => (
        <text key={value} x={GUTTER - 6} y={y(value) + 3.5} text-anchor="end">
          {axisAmount(value)}
        </text>
      ))}
      {ticks(chart, (width - GUTTER) / PIXELS_PER_TICK).map((ms) => {
        const x = xOf(ms, { chart, width });
        return (
          <g key={ms}>
            <path class="charts-grid" d={`M${x} ${TOP}V${FLOOR + 3}`} />
            <text x={x} y={HEIGHT - 3} text-anchor={x > width - 16 ? "end" : "middle"}>
              {count(ms / 1000)} s
            </text>
          </g>
        );
      })}
      {chart.series.map(({ name, values }, place) => {
        const x = (index: number): number =>
          Math.round(10 * (GUTTER + (index / values.length) * (width - GUTTER))) / 10;
        return (
          <g key={name}>
            {chart.series.length === 1 && <path class="charts-area" d={stairs(values, x, y, FLOOR)} />}
            <path class="charts-line" d={stairs(values, x, y)} {...strokeOf(place)} />
          </g>
        );
      })}
    </g>
  );
}

/** On its own, since it moves with every tick of the clock. */
function Cursor({ chart, width }: Props): JSX.Element | null {
  const ms = clock.value?.cursorMs ?? -1;
  if (ms < chart.fromMs || ms > chart.toMs) return null;
  return <path class="charts-cursor" d={`M${xOf(ms, { chart, width })} ${FLOOR}V4l-2.5 -3.5h5l-2.5 3.5`} />;
}
