// The newest requests and replies up to the cursor, with the means to choose among them and to step through them.

import { type Signal, signal } from "@preact/signals";
import type { JSX } from "preact";
import { mirrorTargets, regionNames, regionOf } from "../lab/names";
import { scene } from "../lab/state";
import { useAnswer } from "../lab/use-answer";
import { Icon } from "../parts/icon";
import { MessageShape } from "../picture/glyphs";
import { PURPOSES } from "../picture/legend";
import { step } from "../timeline/controls";
import { AT_THE_CURSOR } from "./cursor";
import { MessageList } from "./message-list";
import "./traffic.css";

const COUNT = 200;

// These outlast the view, so that a look at another tab does not reset them.
const machine = signal("");
const withRoutine = signal(false);
const onlyErrors = signal(false);

export function MessagesView(): JSX.Element {
  const filter = {
    machine: machine.value || null,
    withRoutine: withRoutine.value,
    onlyErrors: onlyErrors.value,
    count: COUNT,
  };
  const { value: messages, refusal } = useAnswer({ type: "messages", filter }, AT_THE_CURSOR);
  const isFiltered = filter.machine !== null || filter.onlyErrors;
  const none = isFiltered ? "No message up to this moment fits these filters." : "No message has been sent yet.";
  return (
    <div class="traffic">
      <div class="toolbar">
        <MachineFilter />
        <Check label="Routine" hint="Also heartbeats, and fetches that find nothing" isOn={withRoutine} />
        <Check label="Only trouble" hint="Only errors, and messages that are stalled or lost" isOn={onlyErrors} />
        <div class="buttons traffic-steps">
          <button type="button" class="button" title="Key: ," onClick={() => step("message", true)}>
            <Icon name="left" />
            Previous message
          </button>
          <button type="button" class="button" title="Key: ." onClick={() => step("message", false)}>
            Next message
            <Icon name="right" />
          </button>
        </div>
      </div>
      {messages?.length ? <MessageList messages={messages} /> : <p class="empty">{refusal ?? (messages && none)}</p>}
      <p class="traffic-legend soft">
        <span>
          <span class="traffic-sample" /> request
        </span>
        <span>
          <span class="traffic-sample is-reply" /> reply
        </span>
        {PURPOSES.map(([purpose, meaning]) => (
          <span key={purpose} title={meaning}>
            <MessageShape purpose={purpose} /> {purpose}
          </span>
        ))}
        <span>
          {messages?.length === COUNT ? `The newest ${COUNT} up to the cursor.` : "The newest is last."} Choose one to
          read its fields, or to drop it.
        </span>
      </p>
    </div>
  );
}

function MachineFilter(): JSX.Element {
  const mirrors = mirrorTargets.value.keys();
  const ids = new Set([...scene.clients.value.keys(), ...mirrors, ...scene.nodes.value.keys(), machine.value]);
  ids.delete("");
  const options = (region: string | undefined): JSX.Element[] =>
    [...ids]
      .filter((id) => regionOf(id) === region)
      .map((id) => (
        <option key={id} value={id}>
          {id}
        </option>
      ));
  return (
    <select
      class="field traffic-machine"
      aria-label="Machine"
      value={machine.value}
      onChange={(event) => {
        machine.value = event.currentTarget.value;
      }}
    >
      <option value="">All machines</option>
      {options(undefined)}
      {regionNames.value.map(({ id }) => (
        <optgroup key={id} label={id}>
          {options(id)}
        </optgroup>
      ))}
    </select>
  );
}

function Check({ label, hint, isOn }: { label: string; hint: string; isOn: Signal<boolean> }): JSX.Element {
  return (
    <label class="check" title={hint}>
      <input
        type="checkbox"
        checked={isOn.value}
        onChange={(event) => {
          isOn.value = event.currentTarget.checked;
        }}
      />
      {label}
    </label>
  );
}
