// Messages as a sequence diagram. Where their machines are too many for the width, each row names its own two.

import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { mirrorTargets, regionNames, regionOf } from "../lab/names";
import { selection } from "../lab/selection";
import { classes, time } from "../parts/format";
import { Icon } from "../parts/icon";
import { useSize } from "../parts/use-size";
import { MessageShape } from "../picture/glyphs";
import type { Message, MessageState, Tone } from "../protocol";

const LANE_PX = { least: 54, most: 84 };
/** What the time, the API and the summary need. */
const TEXT_PX = 470;
const PAGE_ROWS = 10;
const STATES: Record<MessageState, [string, Tone] | null> = {
  flying: ["in flight", "plain"],
  stalled: ["stalled", "warning"],
  lost: ["lost", "bad"],
  delivered: null,
};

const collator = new Intl.Collator("en", { numeric: true });
const rowId = (number: number): string => `traffic-message-${number}`;

export function showMessage(number: number): void {
  selection.value = { kind: "message", number };
}

/** Region by region: clients, then brokers, then controllers: the way that a write takes. */
function lanesOf(messages: readonly Message[]): string[] {
  const ids = [...new Set(messages.flatMap(({ from, to }) => [from, to]))];
  const rank = (id: string): number => Number(!id.startsWith("client "));
  const site = (id: string): number => regionNames.value.findIndex((region) => region.id === regionOf(id));
  return ids.sort((one, other) => site(one) - site(other) || rank(one) - rank(other) || collator.compare(one, other));
}

export function MessageList({ messages }: { messages: readonly Message[] }): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const rows = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  const { width } = useSize(box);
  const machines = lanesOf(messages);
  const lanePx = Math.min(LANE_PX.most, Math.floor((width - TEXT_PX) / machines.length));
  const lanes = lanePx >= LANE_PX.least ? machines : null;
  const chosen = selection.value?.kind === "message" ? selection.value.number : null;
  const place = messages.findIndex(({ number }) => number === chosen);

  useLayoutEffect(() => {
    if (isAtEnd.current) rows.current?.scrollTo({ top: rows.current.scrollHeight });
  }, [messages, width]);
  useLayoutEffect(() => {
    if (chosen !== null) document.getElementById(rowId(chosen))?.scrollIntoView({ block: "nearest" });
  }, [chosen]);

  function onKeyDown(event: KeyboardEvent): void {
    const moves: Record<string, number> = { ArrowUp: -1, ArrowDown: 1, PageUp: -PAGE_ROWS, PageDown: PAGE_ROWS };
    const move = moves[event.key];
    if (move === undefined) return;
    event.preventDefault();
    const next = place < 0 ? messages.at(-1) : messages[Math.max(0, Math.min(messages.length - 1, place + move))];
    if (next) showMessage(next.number);
  }

  return (
    <div
      ref={box}
      class={classes("traffic-list", lanes && "has-lanes", regionNames.value.length > 0 && "has-regions")}
      style={{ "--lane": `${lanePx}px`, "--lanes": machines.length }}
    >
      <div class="traffic-row traffic-head" aria-hidden="true">
        <span class="label traffic-time">Sent</span>
        {lanes ? (
          <span class="traffic-names">
            {lanes.map((id, place) => (
              <span key={id} title={id}>
                {regionNames.value.length > 0 && <RegionRule machine={id} before={lanes[place - 1]} />}
                <LaneName machine={id} />
              </span>
            ))}
          </span>
        ) : (
          <span class="traffic-ends label">
            <span>From</span>
            <span />
            <span>To</span>
          </span>
        )}
        <span class="label">Message</span>
      </div>
      <div
        ref={rows}
        class="traffic-rows"
        role="listbox"
        aria-label="Messages"
        aria-activedescendant={chosen !== null && place >= 0 ? rowId(chosen) : undefined}
        tabIndex={0}
        onKeyDown={onKeyDown}
        onScroll={({ currentTarget: list }) => {
          isAtEnd.current = list.scrollHeight - list.scrollTop - list.clientHeight < 4;
        }}
      >
        {messages.map((message) => (
          <Row key={message.number} message={message} lanes={lanes} isChosen={message.number === chosen} />
        ))}
      </div>
    </div>
  );
}

interface RowProps {
  message: Message;
  lanes: readonly string[] | null;
  isChosen: boolean;
}

function Row({ message, lanes, isChosen }: RowProps): JSX.Element {
  const { number, from, to, api, isReply, summary, error } = message;
  const state = STATES[message.state];
  const title = `${api} ${isReply ? "reply" : "request"}`;
  const route = `${title} from ${placed(from)} to ${placed(to)}`;
  const told = [route, summary, error, state?.[0] ?? "delivered"].filter(Boolean).join(", ");
  const arrow = classes("traffic-arrow", isReply && "is-reply", `is-${message.state}`);
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the list has the focus and the keys.
    <div
      id={rowId(number)}
      class={classes("traffic-row", `traffic-${message.purpose}`, message.isRoutine && "is-routine")}
      role="option"
      aria-selected={isChosen}
      title={told}
      onClick={() => showMessage(number)}
    >
      {/* In words, for the parts that are hidden from a screen reader. */}
      <span class="unseen">{route}, at </span>
      <span class="traffic-time soft">{time(message.sentMs, 4)}</span>
      {lanes ? (
        <Lanes from={lanes.indexOf(from)} to={lanes.indexOf(to)} arrow={arrow} />
      ) : (
        <span class="traffic-ends" aria-hidden="true">
          <End machine={from} />
          <span class={arrow} />
          <End machine={to} />
        </span>
      )}
      <span class="traffic-words">
        <MessageShape purpose={message.purpose} isReply={isReply} />
        <span class="traffic-api" aria-hidden="true">
          {api}
          {isReply && <span class="soft"> reply</span>}
        </span>
        {state && <Chip text={state[0]} tone={state[1]} />}
        {error && <Chip text={error} tone="bad" />}
        <span class="clip soft traffic-summary">{summary}</span>
      </span>
    </div>
  );
}

function LaneName({ machine }: { machine: string }): JSX.Element {
  const target = mirrorTargets.value.get(machine);
  const space = machine.indexOf(" ");
  return (
    <>
      <span class="soft">{target ? "mirror" : machine.slice(0, space)}</span>
      <b class="clip">{target ? `to ${target}` : machine.slice(space + 1)}</b>
    </>
  );
}

function RegionRule({ machine, before }: { machine: string; before: string | undefined }): JSX.Element {
  const isFirst = before === undefined || regionOf(before) !== regionOf(machine);
  return <span class={classes("traffic-region", isFirst && "is-first")}>{isFirst && regionOf(machine)}</span>;
}

function placed(machine: string): string {
  const region = regionOf(machine);
  return region === undefined ? machine : `${machine} in ${region}`;
}

function End({ machine }: { machine: string }): JSX.Element {
  const region = regionOf(machine);
  return (
    <span class="clip">
      {region !== undefined && <span class="soft traffic-site">{region} </span>}
      {region === undefined ? machine : machine.replace(/^client /, "")}
    </span>
  );
}

function Lanes({ from, to, arrow }: { from: number; to: number; arrow: string }): JSX.Element {
  return (
    <span class="traffic-lanes">
      <span
        class={classes(arrow, to <= from && "is-leftwards", to === from && "is-loop")}
        style={{ "--first": Math.min(from, to), "--span": Math.abs(to - from) }}
      />
    </span>
  );
}

export function Chip({ text, tone }: { text: string; tone: Tone }): JSX.Element {
  return (
    <span class={`badge traffic-chip tone-${tone}`}>
      {tone !== "plain" && <Icon name={tone} />}
      <span class="clip">{text}</span>
    </span>
  );
}
