// Every form of an action, to be found and filled in without typing.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useAnswer } from "../lab/use-answer";
import { Dialog } from "../parts/dialog";
import { Refusal } from "../parts/refusal";
import type { Form, FormGroup } from "../protocol";
import { DraftForm } from "./draft-form";
import { Prose } from "./prose";
import "./builder.css";

const MOVES: Record<string, number> = { ArrowDown: 1, ArrowUp: -1 };

function matching(groups: readonly FormGroup[], search: string): FormGroup[] {
  const words = search.toLowerCase().split(/\s+/);
  const fits = (group: FormGroup, form: Form): boolean => {
    const text = [group.name, form.pattern, form.example, form.meaning].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  };
  return groups
    .map((group) => ({ ...group, forms: group.forms.filter((form) => fits(group, form)) }))
    .filter((group) => group.forms.length > 0);
}

export function Builder({ onClose }: { onClose(): void }): JSX.Element {
  const { value: all, refusal } = useAnswer({ type: "forms" }, { follows: [] });
  const [search, setSearch] = useState("");
  const [pattern, setPattern] = useState("");
  const groups = matching(all ?? [], search);
  const forms = groups.flatMap((group) => group.forms);
  const chosen = forms.find((form) => form.pattern === pattern) ?? forms[0];

  function move(event: KeyboardEvent): void {
    const place = chosen ? forms.indexOf(chosen) + (MOVES[event.key] ?? Number.NaN) : Number.NaN;
    const next = forms[place];
    if (next === undefined) return;
    event.preventDefault();
    setPattern(next.pattern);
    const button = document.getElementById(`builder-form-${place}`);
    button?.scrollIntoView({ block: "nearest" });
    if (event.currentTarget instanceof HTMLButtonElement) button?.focus();
  }

  return (
    <Dialog title="All actions" isWide onClose={onClose}>
      <div class="builder">
        <div class="builder-finder">
          <input
            data-first
            type="search"
            class="field"
            aria-label="Search actions"
            placeholder="Search actions"
            onInput={(event) => setSearch(event.currentTarget.value)}
            onKeyDown={move}
          />
          <div class="builder-forms">
            {groups.map((group) => (
              <section key={group.name} aria-label={group.name}>
                <h3 class="label">{group.name}</h3>
                {group.forms.map((form) => (
                  <button
                    key={form.pattern}
                    id={`builder-form-${forms.indexOf(form)}`}
                    type="button"
                    aria-current={form === chosen}
                    tabIndex={form === chosen ? 0 : -1}
                    onClick={() => setPattern(form.pattern)}
                    onKeyDown={move}
                  >
                    <span class="clip mono">{form.pattern}</span>
                    <span class="clip soft">
                      <Prose text={form.meaning} />
                    </span>
                  </button>
                ))}
              </section>
            ))}
            {all && forms.length === 0 && <p class="empty">No action has these words.</p>}
            <Refusal reason={refusal} />
          </div>
        </div>
        {chosen && <DraftForm key={chosen.pattern} form={chosen} onTaken={onClose} />}
      </div>
    </Dialog>
  );
}
