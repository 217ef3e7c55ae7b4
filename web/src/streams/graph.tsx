// An application's topology: a band for each sub-topology, with its topics, steps and stores.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { nameOf } from "../lab/names";
import { select } from "../lab/selection";
import { classes } from "../parts/format";
import { Icon } from "../parts/icon";
import type { Application } from "../protocol";
import { draw, LINE, type Shape, STORE_LINE } from "./graph-layout";

interface Props {
  application: Application;
  /** That of the task on show. */
  subtopology: number | undefined;
  showStore(name: string): void;
}

const px = (length: number): string => `${length}px`;

function Step({ shape, showStore }: { shape: Shape } & Pick<Props, "showStore">): JSX.Element {
  const { operation, topics, x, y, width } = shape;
  const verb = operation.writes === null ? "reads" : "writes";
  return (
    <li
      class={topics.length > 0 ? "streams-topics" : "streams-step"}
      style={{ left: px(x), top: px(y), width: px(width) }}
    >
      {topics.length === 0 && (
        <span class="clip" style={{ height: px(LINE) }} title={operation.name}>
          {operation.name}
        </span>
      )}
      {topics.map((id) => (
        <button
          key={id}
          type="button"
          class="clip"
          style={{ height: px(LINE) }}
          title={`${operation.name} ${verb} the topic ${nameOf(id)}`}
          onClick={() => select({ kind: "topic", id })}
        >
          {nameOf(id)}
        </button>
      ))}
      {operation.stores.map((name) => (
        <button
          key={name}
          type="button"
          style={{ height: px(STORE_LINE) }}
          title={`Show the store ${name}`}
          onClick={() => showStore(name)}
        >
          <Icon name="store" />
          <span class="clip">{name}</span>
        </button>
      ))}
      {operation.parents.length > 0 && <span class="unseen">, after {operation.parents.join(" and ")}</span>}
    </li>
  );
}

export function Graph({ application, subtopology, showStore }: Props): JSX.Element {
  const drawings = useMemo(() => application.subtopologies.map(draw), [application]);
  return (
    <div class="streams-graph">
      {drawings.map(({ shapes, edges, width, height }, number) => (
        <div key={number} class="streams-band">
          <span
            class={classes("streams-number", number === subtopology && "is-shown")}
            title={`Sub-topology ${number}. Its tasks are ${number}_0, ${number}_1 and so on.`}
          >
            {number}
          </span>
          <div style={{ width: px(width), height: px(height) }}>
            <svg width={width} height={height} aria-hidden="true">
              <path d={edges.join("")} />
            </svg>
            <ol aria-label={`Sub-topology ${number}`}>
              {shapes.map((shape) => (
                <Step key={shape.operation.name} shape={shape} showStore={showStore} />
              ))}
            </ol>
          </div>
        </div>
      ))}
    </div>
  );
}
