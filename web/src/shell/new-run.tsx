import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { catalogue } from "../lab/runs";
import { Dialog } from "../parts/dialog";
import { Refusal } from "../parts/refusal";
import type { Opening, TopologyChoice } from "../protocol";
import { isSite } from "../site/mode";
import { closeDialog } from "./panels";
import { Topologies } from "./topologies";
import { useOpening } from "./use-opening";

function settingsOf(text: string): [string, string][] {
  const lines = text.split("\n").map((line) => line.trim());
  return lines
    .filter((line) => line !== "" && !line.startsWith("#"))
    .map((line) => {
      const place = line.indexOf("=");
      if (place < 1) throw new Error(`"${line}" is not a setting; write NAME=VALUE`);
      return [line.slice(0, place).trim(), line.slice(place + 1).trim()];
    });
}

function openingOf(form: HTMLFormElement): Opening {
  const fields = new FormData(form);
  const text = (name: string): string => String(fields.get(name) ?? "").trim();
  return {
    kind: "free",
    topology: text("topology"),
    brokers: text("brokers") === "" ? null : Number(text("brokers")),
    seed: text("seed"),
    fastFailover: fields.has("fast-failover"),
    settings: settingsOf(text("settings")),
  };
}

export function NewRunDialog(): JSX.Element {
  const topologies = catalogue.value?.topologies ?? [];
  const [chosen, setTopology] = useState<TopologyChoice>();
  const topology = chosen ?? topologies[0];
  const [open, refusal] = useOpening();
  return (
    <Dialog title="New run" isWide onClose={closeDialog}>
      <p class="soft">
        An empty lab to play with, private to this tab.{isSite ? "" : " The live lab goes on as it is."}
      </p>
      <form
        class="shell-form"
        onSubmit={(event) => {
          event.preventDefault();
          const form = event.currentTarget;
          void open(() => openingOf(form));
        }}
      >
        <Topologies topologies={topologies} chosen={topology} choose={setTopology} />
        <label for="new-brokers">{topology?.flows.length ? "Brokers of each" : "Brokers"}</label>
        <input
          id="new-brokers"
          name="brokers"
          class="field"
          type="number"
          min="1"
          max="50"
          placeholder={`${topology?.brokers}`}
        />
        <label for="new-seed">Seed</label>
        <input id="new-seed" name="seed" class="field" defaultValue="1" required />
        <label for="new-settings">Settings</label>
        <textarea id="new-settings" name="settings" class="field mono" rows={2} placeholder="min.insync.replicas=1" />
        <label class="check">
          <input type="checkbox" name="fast-failover" /> Notice a dead broker in 2 s, not in Kafka's 9
        </label>
        <div class="buttons">
          <button type="submit" class="button primary">
            Start
          </button>
        </div>
      </form>
      <Refusal reason={refusal} />
    </Dialog>
  );
}
