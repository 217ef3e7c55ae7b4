import "./guide.css";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { catalogue } from "../lab/runs";
import { Dialog } from "../parts/dialog";
import { plural, sentence } from "../parts/format";
import { Refusal } from "../parts/refusal";
import type { Module } from "../protocol";
import { ImportButton } from "../shell/import";
import { closeDialog } from "../shell/panels";
import { useOpening } from "../shell/use-opening";

function search(modules: readonly Module[], text: string): Module[] {
  const words = text.toLowerCase().split(/\s+/);
  return modules.map(({ name, scenarios }) => ({
    name,
    scenarios: scenarios.filter(({ id, title, about, keywords }) => {
      const all = `${id} ${title} ${about} ${keywords}`.toLowerCase();
      return words.every((word) => all.includes(word));
    }),
  }));
}

export function CatalogueDialog(): JSX.Element {
  const [text, setText] = useState("");
  const [chosen, setChosen] = useState<string | null>(null);
  const [open, refusal] = useOpening();
  const found = search(catalogue.value?.modules ?? [], text);
  const shown = found.filter(({ name, scenarios }) => scenarios.length > 0 && (chosen ?? name) === name);
  const total = (modules: Module[]): number => modules.flatMap((module) => module.scenarios).length;
  const choice = (name: string | null, number: number): JSX.Element => (
    <button key={name} type="button" aria-pressed={chosen === name} onClick={() => setChosen(name)}>
      {sentence(name ?? "all")} <span class="soft">{number}</span>
    </button>
  );
  return (
    <Dialog title="Guided scenarios" isWide onClose={closeDialog}>
      <div class="guide-search">
        <input
          type="search"
          class="field"
          aria-label="Search the scenarios"
          placeholder="Search, such as acks or rebalance"
          data-first
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        <ImportButton open={open} />
      </div>
      <Refusal reason={refusal} />
      <p class="unseen" role="status">
        {plural(total(shown), "scenario")}
      </p>
      <div class="guide-catalogue">
        <nav aria-label="Modules">
          {choice(null, total(found))}
          {found.map(({ name, scenarios }) => choice(name, scenarios.length))}
        </nav>
        <div class="guide-modules">
          {shown.length === 0 && <p class="empty">No scenario matches.</p>}
          {shown.map(({ name, scenarios }) => (
            <section key={name}>
              <h3 class="label">{name}</h3>
              {scenarios.map(({ id, title, about }) => (
                <button key={id} type="button" onClick={() => open(() => ({ kind: "scenario", id }))}>
                  <strong>{title}</strong> <span class="soft">{about}</span>
                </button>
              ))}
            </section>
          ))}
        </div>
      </div>
    </Dialog>
  );
}
