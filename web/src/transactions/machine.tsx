import type { JSX } from "preact";
import { classes } from "../parts/format";
import type { Phase } from "../protocol";

const BOX = { width: 92, height: 28 };
const CELL = { width: 150, height: 68 };
const MARGIN = 26;

interface Point {
  x: number;
  y: number;
}

function centre({ column, row }: Phase): Point {
  return { x: 2 + BOX.width / 2 + column * CELL.width, y: MARGIN + BOX.height / 2 + row * CELL.height };
}

/** Where the line from a box's middle towards a point leaves the box. */
function border(from: Point, towards: Point): Point {
  const [dx, dy] = [towards.x - from.x, towards.y - from.y];
  const share = Math.min((BOX.width / 2 + 2) / Math.abs(dx), (BOX.height / 2 + 2) / Math.abs(dy));
  return { x: from.x + dx * share, y: from.y + dy * share };
}

function Arrow({ from, to, label }: { from: Phase; to: Phase; label: string }): JSX.Element {
  const [start, end] = [border(centre(from), centre(to)), border(centre(to), centre(from))];
  const middle = { x: (start.x + end.x) / 2, y: (start.y + end.y) / 2 };
  // An arrow that would cross a box in its own row arches over it.
  if (from.row === to.row && Math.abs(from.column - to.column) > 1) {
    const top = start.y - BOX.height / 2 - 2;
    return (
      <g class="transactions-arrow">
        <path d={`M${centre(from).x} ${top}v-13H${centre(to).x}v13`} />
        <text x={middle.x} y={top - 10}>
          {label}
        </text>
      </g>
    );
  }
  return (
    <g class="transactions-arrow">
      <path d={`M${start.x} ${start.y}L${end.x} ${end.y}`} />
      <text x={middle.x} y={middle.y + (from.row === to.row ? -6 : 3)}>
        {label}
      </text>
    </g>
  );
}

/** A transactional producer's states, with the one that it is in. */
export function Machine({ phases, current }: { phases: readonly Phase[]; current: string }): JSX.Element {
  const width = 4 + BOX.width + CELL.width * Math.max(0, ...phases.map((phase) => phase.column));
  const height = MARGIN + 4 + BOX.height + CELL.height * Math.max(0, ...phases.map((phase) => phase.row));
  const label = `The producer's states. It is in: ${phases.find((phase) => phase.id === current)?.label}`;
  return (
    <svg class="transactions-machine" viewBox={`0 0 ${width} ${height}`} width={width} role="img" aria-label={label}>
      <marker id="arrowhead" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="7" markerHeight="7" orient="auto">
        <path d="M0 0l8 4-8 4z" />
      </marker>
      {phases.flatMap((from) =>
        from.next.map(([id, label]) => {
          const to = phases.find((phase) => phase.id === id);
          return to && <Arrow key={`${from.id} ${id}`} from={from} to={to} label={label} />;
        }),
      )}
      {phases.map((phase) => {
        const { x, y } = centre(phase);
        return (
          <g
            key={phase.id}
            class={classes("transactions-phase", `tone-${phase.tone}`, phase.id === current && "current")}
          >
            <title>{phase.meaning}</title>
            <rect x={x - BOX.width / 2} y={y - BOX.height / 2} {...BOX} rx={BOX.height / 2} />
            <text x={x} y={y + 4}>
              {phase.label}
            </text>
          </g>
        );
      })}
    </svg>
  );
}
