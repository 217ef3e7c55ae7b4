// Regions, and what joins them: the wide-area links and the mirrors.

import { useComputed } from "@preact/signals";
import type { JSX } from "preact";
import { flowName, nameOf } from "../lab/names";
import { isSelected, select } from "../lab/selection";
import { scene } from "../lab/state";
import { BadgeChip } from "../parts/badge";
import { brief, classes } from "../parts/format";
import type { Badge, Mirror, Wan } from "../protocol";
import { litMachines } from "./emphasis";
import { type Box, drawingOf, styleOf } from "./geometry";
import { Sign } from "./glyphs";
import type { Layout, PlacedMirror, PlacedWan } from "./layout";
import { Pick } from "./pick";

const explained = (badge: Badge): string => `${badge.label}: ${badge.meaning}`;
const isCut = (wan: Wan): boolean => wan.isCutForth || wan.isCutBack;

export function RegionFrame({ id, box }: { id: string; box: Box }): JSX.Element {
  const region = scene.regions.value.get(id);
  return (
    <div
      class={classes(
        "picture-region",
        `tone-${region?.health.tone ?? "plain"}`,
        `is-${region?.life ?? "running"}`,
        isSelected({ kind: "region", id }) && "is-chosen",
      )}
      style={styleOf(box)}
    />
  );
}

export function RegionPlate({ id, box }: { id: string; box: Box }): JSX.Element | null {
  const region = scene.regions.value.get(id);
  if (!region) return null;
  const { role, health } = region;
  return (
    <Pick
      subject={{ kind: "region", id }}
      class="picture-region-plate"
      box={box}
      title={[`region ${id}`, explained(role), explained(health)].join("\n")}
    >
      <span class="picture-line">
        <span class="unseen">region </span>
        <span class="picture-name clip">{id}</span>{" "}
        <span class={classes("picture-role", role.label === "active" && "is-active")}>{role.label}</span>
      </span>{" "}
      <span class="picture-line">
        <BadgeChip badge={health} />
      </span>
    </Pick>
  );
}

/** A border is drawn once nothing crosses it. */
export function WanLines({ layout }: { layout: Layout }): JSX.Element {
  const wans = scene.wans.value;
  const isSevered = (id: string): boolean => Boolean(wans.get(id)?.isCutForth && wans.get(id)?.isCutBack);
  return (
    <svg class="picture-layer" aria-hidden="true">
      {layout.borders.map(
        (border) =>
          border.wans.every(isSevered) && (
            <path key={border.wans.join()} class="picture-border" d={drawingOf(border.path)} />
          ),
      )}
      {layout.wans.map(({ id, path }) => {
        const wan = wans.get(id);
        return (
          wan && (
            <g key={id} class={classes("picture-wan", `tone-${wan.badge.tone}`, isCut(wan) && "is-cut")}>
              <path d={drawingOf(path)} />
              {[path[0], path.at(-1)].map((end, place) => (
                <circle key={place} class="picture-end" cx={end?.x} cy={end?.y} r={2} />
              ))}
            </g>
          )
        );
      })}
    </svg>
  );
}

export function WanTag({ id, tag, isAside, layout }: PlacedWan & { layout: Layout }): JSX.Element | null {
  const wan = scene.wans.value.get(id);
  if (!wan) return null;
  const { from, to, badge, isCutForth, isCutBack } = wan;
  const isAlone = layout.wans.length === 1;
  const hasName = isAlone && !layout.isTight;
  const isOneWay = isCutForth !== isCutBack;
  const way = isCutForth ? `from ${from} to ${to}` : `from ${to} to ${from}`;
  const about = `wide-area link between ${from} and ${to}: ${badge.label}${isOneWay ? `, ${way}` : ""}`;
  return (
    <button
      type="button"
      class={classes("picture-pick picture-tag picture-wan-tag", `tone-${badge.tone}`, isAside && "is-aside")}
      style={{ left: `${tag.x}px`, top: `${tag.y}px` }}
      title={`${about}\n${badge.meaning}`}
      aria-pressed={isSelected({ kind: "wan", id })}
      onClick={() => select({ kind: "wan", id })}
    >
      <Sign name={isCut(wan) ? "cut" : badge.tone === "plain" ? "wan" : "slow"} />
      <span class={classes(!hasName && "unseen")}>wide-area link</span>{" "}
      <span class={classes(isAlone && "unseen")}>
        {from} – {to}
      </span>{" "}
      <b>{badge.label}</b>
      {isOneWay && <span class="unseen"> {way}</span>}
      {isOneWay && <Sign name="heading" turn={isCutForth ? 90 : -90} />}
    </button>
  );
}

function copiedTopics({ pairs }: Mirror): string {
  const ids = pairs.flatMap(({ original, isInternal }) =>
    isInternal ? [] : (scene.partitions.value.get(original)?.topic ?? []),
  );
  return [...new Set(ids)].map(nameOf).join(", ") || "no topic yet";
}

export function MirrorCard({ id, box, isDown }: PlacedMirror): JSX.Element | null {
  const mirror = useComputed(() => scene.mirrors.value.get(id)).value;
  const topics = useComputed(() => {
    const own = scene.mirrors.value.get(id);
    return own ? copiedTopics(own) : "";
  }).value;
  if (!mirror) return null;
  const { life, state, badges, trouble, lag, machine } = mirror;
  const about = [`mirror ${flowName(mirror)}`, `topics: ${topics}`, ...[state, ...badges].map(explained), trouble];
  return (
    <Pick
      subject={{ kind: "mirror", id }}
      class={classes(
        "picture-card picture-seat picture-mirror",
        isDown ? "is-downwards" : "is-upwards",
        life !== "running" ? `is-${life}` : (trouble !== null || badges.length > 0) && "is-impaired",
        litMachines.value.has(machine) && "is-lit",
      )}
      box={box}
      title={about.filter(Boolean).join("\n")}
    >
      <span class="picture-line">
        {life === "running" ? <Sign name="heading" turn={isDown ? 90 : -90} /> : <Sign name={life} />}
        <span class="picture-name clip">mirror {flowName(mirror)}</span>{" "}
        <span class="picture-figure">lag {brief(lag)}</span>
      </span>{" "}
      <span class="picture-line">
        <BadgeChip badge={state} /> {badges[0] && <BadgeChip badge={badges[0]} />}{" "}
        <span class="clip">{trouble ?? topics}</span>
      </span>
    </Pick>
  );
}
