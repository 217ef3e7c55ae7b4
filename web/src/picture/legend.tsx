// The line below the picture with the commonest symbols, and the dialog that explains them all.

import { computed, signal, useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { clusters, regionNames } from "../lab/names";
import { scene } from "../lab/state";
import { Dialog } from "../parts/dialog";
import { Icon } from "../parts/icon";
import type { Purpose } from "../protocol";
import { MessageShape, ReplicaShape, Sign, type SignName, STANDINGS, type Standing } from "./glyphs";

export const showsRoutine = signal(false);

type Entry = [symbol: JSX.Element, name: string, meaning: string];

const REPLICAS: [Standing, string][] = [
  ["leader", "takes the writes; a chip's number is that of its partition"],
  ["follower", "a follower in the ISR"],
  ["behind", "a follower that is not in the ISR"],
  ["eligible", "out of the ISR, but eligible to lead"],
  ["offline", "its broker is down"],
  ["stale", "takes itself for the leader; the controller does not"],
];

export const PURPOSES: [Purpose, string][] = [
  ["write", "records from a producer"],
  ["replicate", "a follower fetching from its leader"],
  ["read", "a consumer fetching"],
  ["coordinate", "groups, offsets and transactions"],
  ["control", "metadata, and the controllers' quorum"],
];

const sign = (name: SignName): JSX.Element => <Sign name={name} />;

const COPIES: Entry[] = [
  [<MessageShape key="" purpose="write" isMirrored />, "mirrored", "a mirror's fetches, and its writes to the copies"],
  [
    <span key="" class="picture-nature">
      <Icon name="copy" />
    </span>,
    "copy",
    "a topic that a mirror fills, with offsets of its own; its column has a broken edge",
  ],
  [
    <span key="" class="picture-nature">
      <Icon name="lock" />
    </span>,
    "read-only",
    "a copy that an ACL lets only the mirror write to",
  ],
];

const hasReadOnly = computed(() => [...scene.topics.value.values()].some((topic) => topic.isReadOnly));

function regionEntries(): Entry[] {
  const isStretched = clusters.value.length === 0;
  const frame = isStretched ? "a site of the one cluster; its brokers' rack" : "a datacenter with a cluster of its own";
  const mirror: Entry = [
    <Sign key="" name="heading" turn={90} />,
    "mirror",
    "stands on the region that it copies to; its lag counts the offsets that it has yet to copy",
  ];
  return [
    [<span key="" class="picture-region-sample" />, "region", `${frame}. Click its name to kill it or cut it off`],
    [
      sign("wan"),
      "wide-area link",
      "with its latency, one way; a broken red line across the picture lets nothing pass",
    ],
    ...(isStretched ? [] : [mirror, ...COPIES]),
  ];
}

function sections(): [string, Entry[]][] {
  const regions: [string, Entry[]][] = regionNames.value.length > 0 ? [["Regions", regionEntries()]] : [];
  return [
    ...regions,
    [
      "Replicas",
      [
        ...REPLICAS.map(
          ([standing, meaning]): Entry => [
            <ReplicaShape key={standing} standing={standing} />,
            STANDINGS[standing],
            meaning,
          ],
        ),
        [
          <Icon key="warning" name="warning" />,
          "topic",
          "some of its partitions are not in sync; ×12 counts its partitions",
        ],
      ],
    ],
    [
      "Messages",
      [
        ...PURPOSES.map(
          ([purpose, meaning]): Entry => [<MessageShape key={purpose} purpose={purpose} />, purpose, meaning],
        ),
        [
          <MessageShape key="reply" purpose="write" isReply />,
          "reply",
          "hollow, where a request is solid; red and named if it is an error",
        ],
        [sign("stalled"), "stalled", "so many wait here; each click selects the next"],
      ],
    ],
    [
      "Machines",
      [
        [sign("broker"), "broker", "internal topics are left out"],
        [sign("controller"), "controller", "its arrow points at the one that it follows"],
        [sign("active"), "active controller", "a grey line joins it to the brokers"],
        [sign("producer"), "producer", "wired to the leaders that it writes to"],
        [sign("consumer"), "consumer", "wired to the leaders of its partitions"],
        [sign("processor"), "processor", "reads, and writes to the topic after the arrow"],
        [sign("streams"), "Streams instance", "the Streams view shows its tasks and stores"],
        [sign("registry"), "Schema Registry", "its HTTP traffic is not drawn"],
        [sign("outside"), "outside client", "a real program, by its client.id"],
      ],
    ],
    [
      "Faults",
      [
        [sign("down"), "down", "red and hatched"],
        [sign("paused"), "paused", "amber and hatched"],
        [sign("fenced"), "fenced", "amber, with a broken edge"],
        [sign("cut"), "cut link", "a ring with ×5 stands for five links of one machine"],
        [sign("slow"), "slow link", "with its delay or its rate"],
        [sign("heading"), "direction", "of a message, or of a fault that is one-way"],
      ],
    ],
  ];
}

function Explanation({ onClose }: { onClose(): void }): JSX.Element {
  return (
    <Dialog title="How to read the picture" isWide onClose={onClose}>
      <p class="soft">
        Click anything to inspect it. While the run plays, a sample of its messages is shown, slowed down to be seen.
        Pause, and exactly those on their way are drawn. Arrow keys move among the replicas.
      </p>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it. */}
      <div class="picture-key" tabIndex={0}>
        {sections().map(([title, entries]) => (
          <section key={title}>
            <h3 class="label">{title}</h3>
            <ul>
              {entries.map(([symbol, name, meaning]) => (
                <li key={name} class="picture-entry">
                  {symbol}
                  <span>
                    <b>{name}</b> <span class="soft">{meaning}</span>
                  </span>
                </li>
              ))}
            </ul>
          </section>
        ))}
      </div>
    </Dialog>
  );
}

export function Legend(): JSX.Element {
  const isOpen = useSignal(false);
  return (
    <div class="picture-legend">
      <ul aria-label="Symbols">
        {clusters.value.length > 0 &&
          COPIES.slice(0, hasReadOnly.value ? 3 : 2).map(([symbol, name, meaning]) => (
            <li key={name} title={meaning}>
              {symbol}
              {name}
            </li>
          ))}
        <li class="picture-caption">Replicas</li>
        {REPLICAS.map(([standing, meaning]) => (
          <li key={standing} class={standing === "stale" ? "picture-rare" : undefined} title={meaning}>
            <ReplicaShape standing={standing} />
            {STANDINGS[standing]}
          </li>
        ))}
        <li class="picture-caption">Messages</li>
        {PURPOSES.map(([purpose, meaning]) => (
          <li key={purpose} title={meaning}>
            <MessageShape purpose={purpose} />
            {purpose}
          </li>
        ))}
      </ul>
      <label class="check" title="Also show heartbeats, and fetches that find nothing">
        <input
          type="checkbox"
          checked={showsRoutine.value}
          onChange={(event) => {
            showsRoutine.value = event.currentTarget.checked;
          }}
        />
        Heartbeats
      </label>
      <button
        type="button"
        class="link"
        onClick={() => {
          isOpen.value = true;
        }}
      >
        Legend
      </button>
      {isOpen.value && (
        <Explanation
          onClose={() => {
            isOpen.value = false;
          }}
        />
      )}
    </div>
  );
}
