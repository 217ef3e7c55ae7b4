// The two sides of the picture: those who write, and the groups with their members.

import { useComputed } from "@preact/signals";
import { Fragment, type JSX } from "preact";
import { useRef } from "preact/hooks";
import { clusters, fullNameOf, nameOf } from "../lab/names";
import { scene } from "../lab/state";
import { BadgeChip } from "../parts/badge";
import { brief, classes, plural } from "../parts/format";
import { append } from "../parts/steady";
import type { Client, Group, Member } from "../protocol";
import { memberAt } from "./cast";
import { litMachines } from "./emphasis";
import { styleOf } from "./geometry";
import { Sign } from "./glyphs";
import { GROUP_HEAD, type Placed, type PlacedSeat, type Side } from "./layout";
import { useGlide } from "./moving";
import { Pick } from "./pick";

/** Such as `0, 2–5`. */
function ranges(sorted: readonly number[]): string {
  const runs: [number, number][] = [];
  for (const value of sorted) {
    const last = runs.at(-1);
    if (last?.[1] === value - 1) last[1] = value;
    else runs.push([value, value]);
  }
  return runs.map(([from, to]) => (from === to ? from : `${from}${to > from + 1 ? "–" : ", "}${to}`)).join(", ");
}

function assignmentOf(member: Member): string {
  const byTopic = new Map<string, number[]>();
  for (const id of member.partitions) {
    const dash = id.lastIndexOf("-");
    append(byTopic, nameOf(id.slice(0, dash)), Number(id.slice(dash + 1)));
  }
  return [...byTopic].map(([topic, indexes]) => `${topic} ${ranges(indexes.sort((a, b) => a - b))}`).join(" · ");
}

function lagOf(member: Member, group: Group): number | null {
  const held = new Set(member.partitions);
  const lags = group.bookmarks.flatMap(({ partition, lag }) => (lag !== null && held.has(partition) ? [lag] : []));
  return lags.length > 0 ? lags.reduce((total, lag) => total + lag) : null;
}

function dealingsOf(client: Client | undefined, member: Member | undefined, isWriter: boolean): string {
  const writes = client?.writes.map(nameOf).join(", ");
  if (client?.kind === "registry") return "Schema Registry";
  if (isWriter) return writes ? `to ${writes}` : "no writes yet";
  const reads = client?.reads.length ? `from ${client.reads.map(nameOf).join(", ")}` : "no reads yet";
  const source = member ? assignmentOf(member) || (member.isWaiting ? reads : "no partitions") : reads;
  return (client?.kind === "processor" || client?.kind === "streams") && writes ? `${source} → ${writes}` : source;
}

function SeatCard({
  seat,
  box,
  isFull,
  region,
  isWriter,
}: PlacedSeat & { region: string; isWriter: boolean }): JSX.Element {
  const card = useRef<HTMLButtonElement>(null);
  useGlide(card, JSON.stringify([seat.client, isWriter, seat.group && nameOf(seat.group), seat.nth]), region, box);
  const client = useComputed(() => scene.clients.value.get(seat.client)).value;
  const group = useComputed(() => (seat.group === null ? undefined : scene.groups.value.get(seat.group))).value;
  const member = memberAt(seat, group);
  const name = client?.name ?? seat.client.replace(/^client /, "");
  const life = client?.life ?? "running";
  const dealings = dealingsOf(client, member, isWriter);
  const lag = member && group ? lagOf(member, group) : null;
  const total = client && (isWriter ? `${brief(client.recordsWritten)} written` : `${brief(client.recordsRead)} read`);
  const rate = client && client.recordsPerSecond >= 0.5 && `${brief(client.recordsPerSecond)}/s`;
  const badges = client?.badges ?? [];
  const remark = member?.isWaiting ? "waiting" : seat.group !== null && !member ? "not a member" : null;
  const state = badges[0] ? <BadgeChip badge={badges[0]} /> : remark && <span class="badge tone-plain">{remark}</span>;
  // Such as "failed over", which lasts while the client works on.
  const isRemark = client?.cluster != null && badges[0]?.tone === "plain";

  const traffic = (
    <span class="picture-line">
      <span class="clip">{total}</span> <span class="picture-figure">{rate}</span>
    </span>
  );
  const about = [name, dealings, total, remark, ...badges.map((badge) => `${badge.label}: ${badge.meaning}`)];
  return (
    <Pick
      subject={client || seat.group === null ? { kind: "client", id: seat.client } : { kind: "group", id: seat.group }}
      class={classes(
        "picture-card picture-seat",
        life !== "running" ? `is-${life}` : client?.isImpaired && "is-impaired",
        seat.isOutside && "is-outside",
        seat.hasLongName && "has-long-name",
        litMachines.value.has(seat.client) && "is-lit",
      )}
      box={box}
      element={card}
      title={about.filter(Boolean).join("\n")}
    >
      <span class="picture-line">
        <Sign name={life === "running" || seat.isOutside ? (client?.kind ?? "consumer") : life} />
        <span class="picture-name clip">{name}</span>{" "}
        {!isFull && state
          ? state
          : lag !== null && !seat.isOutside && <span class="picture-figure">lag {brief(lag)}</span>}
      </span>{" "}
      <span class="picture-dealings clip">{dealings}</span> {seat.isOutside && traffic}{" "}
      {seat.isOutside && (
        <span class="picture-line">
          {state || <span class="clip">outside client</span>}{" "}
          {lag !== null && <span class="picture-figure">lag {brief(lag)}</span>}
        </span>
      )}
      {!seat.isOutside &&
        isFull &&
        (state ? (
          <span class="picture-line">
            {state} {isRemark && <span class="picture-figure">{rate}</span>}
          </span>
        ) : (
          traffic
        ))}
    </Pick>
  );
}

function GroupFrame({ id, box }: Placed): JSX.Element {
  const group = useComputed(() => scene.groups.value.get(id)).value;
  const about = group && [
    `${group.protocol}, generation ${group.generation}`,
    plural(group.members.length, "member"),
    group.coordinator ? `coordinator: ${group.coordinator}` : "no coordinator",
  ];
  return (
    <div class={`picture-group tone-${group?.state.tone ?? "plain"}`} style={styleOf(box)}>
      <Pick
        subject={{ kind: "group", id }}
        class="picture-group-head"
        box={{ x: 0, y: 0, width: box.width, height: GROUP_HEAD - 2 }}
        title={[`group ${fullNameOf(id)}`, ...(about ?? [])].join("\n")}
      >
        <span class="picture-line">
          group <span class="picture-name clip">{nameOf(id)}</span>
        </span>{" "}
        <span class="picture-line">
          {group && <BadgeChip badge={group.state} />}{" "}
          {group && <span class="picture-figure">lag {brief(group.lag)}</span>}
        </span>
      </Pick>
    </div>
  );
}

export function Clients({ side, region, isWriters }: { side: Side; region: string; isWriters: boolean }): JSX.Element {
  const hint = isWriters ? "Clients that write will appear here" : "Groups and their members will appear here";
  return (
    <>
      {side.heading && (
        <span class="picture-heading label" style={styleOf(side.heading)}>
          {isWriters ? "Producers" : "Consumers"}
        </span>
      )}
      {side.vacancy && (
        <p class="picture-vacancy" style={styleOf(side.vacancy)}>
          {clusters.value.length > 0 ? `None in ${region}` : hint}
        </p>
      )}
      {side.blocks.map(({ frame, seats }) => (
        <Fragment key={JSON.stringify(frame?.id ?? null)}>
          {frame && <GroupFrame {...frame} />}
          {seats.map((placed) => (
            <SeatCard key={placed.seat.key} {...placed} region={region} isWriter={isWriters} />
          ))}
        </Fragment>
      ))}
    </>
  );
}
