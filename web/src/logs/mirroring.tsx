// What a mirror adds to a strip: how far it has come in the original, and its checkpoints in the copy.

import type { JSX } from "preact";
import { flowName, fullNameOf } from "../lab/names";
import { select } from "../lab/selection";
import { scene } from "../lab/state";
import { BadgeChip } from "../parts/badge";
import { count } from "../parts/format";
import { Icon } from "../parts/icon";
import { byCopy, byOriginal, type Copying } from "./copies";
import type { Scale } from "./geometry";
import { Mark, MEANINGS } from "./marks";
import "./mirroring.css";

export function CopyMark({ topic }: { topic: string }): JSX.Element | null {
  const { copyOf = null, isReadOnly } = scene.topics.value.get(topic) ?? {};
  if (copyOf === null) return null;
  return (
    <span class="logs-nature" title={`A copy of the topic ${fullNameOf(copyOf)}`}>
      <Icon name={isReadOnly ? "lock" : "copy"} />
      {isReadOnly ? "read-only copy" : "copy"}
    </span>
  );
}

/** Stands between an original and its copy. */
export function Bridge({ mirror, pair }: Copying): JSX.Element {
  return (
    <span class="logs-bridge">
      <button type="button" class="link" onClick={() => select({ kind: "mirror", id: mirror.id })}>
        mirror {flowName(mirror)}
      </button>
      <BadgeChip badge={mirror.state} />
      <span class="clip" title={`In offsets of ${fullNameOf(pair.original)}`}>
        <span class="soft">Copied</span> {count(pair.copied)} of {count(pair.end)} <span class="soft">Lag</span>{" "}
        <b>{count(pair.lag)}</b>
      </span>
    </span>
  );
}

export function MirrorRow({ scale, partition }: { scale: Scale; partition: string }): JSX.Element | null {
  const copying = byOriginal.value.get(partition);
  if (!copying) return null;
  const { mirror, pair } = copying;
  return (
    // biome-ignore lint/a11y/useSemanticElements: a fieldset is for a form's controls.
    <div class="logs-row logs-group" role="group" aria-label={`Mirror to ${mirror.target}`}>
      <span class="logs-gutter" title={`Mirror ${flowName(mirror)}, lag ${count(pair.lag)}`}>
        <span class="soft">Mirror</span>
        <span class="clip">to {mirror.target}</span>
      </span>
      <div class="logs-track">
        <Mark scale={scale} offset={pair.saved} name="saved" meaning={MEANINGS.saved} side="left" kind="mirror" />
        <Mark scale={scale} offset={pair.copied} name="copied" meaning={MEANINGS.copied} side="right" kind="mirror" />
      </div>
    </div>
  );
}

export function CheckpointRows({ scale, partition }: { scale: Scale; partition: string }): JSX.Element {
  const mirror = byCopy.value.get(partition)?.mirror;
  return (
    <>
      {mirror?.checkpoints
        .filter(({ copy }) => copy === partition)
        .map(({ group, upstream, downstream }) => (
          // biome-ignore lint/a11y/useSemanticElements: as above.
          <div key={group} class="logs-row logs-group" role="group" aria-label={`Checkpoint for group ${group}`}>
            <span class="logs-gutter" title={`Checkpoint for group ${group}`}>
              <span class="soft">For</span>
              <span class="clip">{group}</span>
            </span>
            <div class="logs-track">
              <Mark
                scale={scale}
                offset={downstream}
                name="checkpoint"
                meaning={`${MEANINGS.checkpoint} It stands for ${count(upstream)} in ${mirror.source}.`}
                side="right"
                kind="mirror"
              />
            </div>
          </div>
        ))}
    </>
  );
}
