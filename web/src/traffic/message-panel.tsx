// One message: what it says, what became of it, and the ways to interfere with it.

import { computed } from "@preact/signals";
import type { JSX } from "preact";
import { useId } from "preact/hooks";
import { change } from "../lab/acting";
import { clock } from "../lab/state";
import { useAnswer } from "../lab/use-answer";
import { BadgeChip } from "../parts/badge";
import { plural, sentence, time } from "../parts/format";
import { Icon } from "../parts/icon";
import { Offers } from "../parts/offers";
import type { MessageDetail } from "../protocol";
import { AT_THE_CURSOR } from "./cursor";
import { FieldTree } from "./field-tree";
import { Chip, showMessage } from "./message-list";
import "./traffic.css";

const noRewind = computed(() => clock.value?.noRewind ?? null);

export function MessagePanel({ number }: { number: number }): JSX.Element {
  const { value: detail, refusal } = useAnswer({ type: "message", number }, AT_THE_CURSOR);
  if (!detail) return <p class="traffic-absent soft">{refusal ? `${sentence(refusal)}.` : "Reading the message…"}</p>;
  const { message, status, counterpart } = detail;
  return (
    <div class="traffic-panel">
      <div class="traffic-title">
        <h2>
          {message.api} {message.isReply ? "reply" : "request"}
        </h2>
        <BadgeChip badge={status} />
        {message.error && <Chip text={message.error} tone="bad" />}
      </div>
      <div>
        <p>
          <bdi>{message.summary}</bdi>
        </p>
        <p class="soft">
          From <bdi>{message.from}</bdi> to <bdi>{message.to}</bdi> at {time(message.sentMs, 4)},{" "}
          {plural(message.bytes, "byte")}. {status.meaning}{" "}
          {counterpart !== null && (
            <button type="button" class="link" onClick={() => showMessage(counterpart)}>
              {message.isReply ? "Show its request" : "Show its reply"}
            </button>
          )}
        </p>
      </div>
      <p class="traffic-about">{detail.about}</p>
      <Drop detail={detail} />
      <Offers offers={detail.offers} />
      <div>
        <h3 class="label" title="A field that this version of the API lacks shows its default.">
          Fields
        </h3>
        <FieldTree fields={detail.fields} />
      </div>
    </div>
  );
}

function Drop({ detail }: { detail: MessageDetail }): JSX.Element {
  const note = useId();
  const { number, api, isReply } = detail.message;
  const obstacle = noRewind.value ?? detail.noDrop;
  const asked = `drop this ${api} ${isReply ? "reply" : "request"}`;
  return (
    <div class="traffic-drop">
      <button
        type="button"
        class="button tone-bad"
        aria-disabled={obstacle !== null}
        aria-describedby={note}
        onClick={() => obstacle === null && change(asked, { type: "dropMessage", number })}
      >
        <Icon name="rewind" />
        Drop this message
      </button>
      <p id={note} class="soft">
        {obstacle === null ? "Rewinds to when it was sent, and discards what came after." : `${sentence(obstacle)}.`}
      </p>
    </div>
  );
}
