// One form with its fields. The lab fills it in anew after each entry, since later fields depend on earlier ones.

import { Fragment, type JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { act } from "../lab/acting";
import { ask, reasonOf } from "../lab/connection";
import { Icon } from "../parts/icon";
import { Refusal } from "../parts/refusal";
import type { Draft, DraftField, Form } from "../protocol";
import { remember } from "./history";
import { Prose } from "./prose";
import { Suggesting } from "./suggesting";

type Entries = Readonly<Record<string, string>>;

export function DraftForm({ form, onTaken }: { form: Form; onTaken(): void }): JSX.Element {
  const [entries, setEntries] = useState<Entries>({});
  const [draft, setDraft] = useState<Draft>();
  const [refusal, setRefusal] = useState<string>();
  const latest = useRef<{ entries: Entries; draft?: Promise<Draft | undefined> }>({ entries }).current;

  function fill(next: Entries): void {
    const entered = Object.entries(next).map(([field, value]) => ({ field, value }));
    latest.entries = next;
    setEntries(next);
    latest.draft = ask({ type: "draft", pattern: form.pattern, entered }).then(
      (answer) => {
        setDraft(answer);
        setRefusal(undefined);
        return answer;
      },
      (error: unknown) => void setRefusal(reasonOf(error)),
    );
  }
  useEffect(() => fill({}), []);

  async function take(event: Event): Promise<void> {
    event.preventDefault();
    // The draft on screen may be one entry behind.
    const final = await latest.draft;
    if (final?.obstacle !== null) return;
    onTaken();
    remember(final.text);
    void act(final.text);
  }

  const hints = (draft?.fields ?? []).flatMap(({ id, value, choices }) => {
    const meaning = choices.find((choice) => choice.value === value)?.meaning;
    return meaning ? [{ id, value, meaning }] : [];
  });
  return (
    <form class="builder-draft" aria-label="The chosen action" onSubmit={take}>
      <div class="builder-filling">
        <h3 class="mono">{form.pattern}</h3>
        <p>
          <Prose text={form.meaning} />
        </p>
        <div class="builder-fields">
          {draft?.fields.map((field) => (
            <Fragment key={field.id}>
              {field.startsLine && <span class="builder-break" />}
              <Control
                field={field}
                typed={entries[field.id]}
                enter={(value) => fill({ ...latest.entries, [field.id]: value })}
              />
            </Fragment>
          ))}
        </div>
        <dl class="facts">
          {hints.map(({ id, value, meaning }) => (
            <div key={id}>
              <dt class="mono">{value}</dt>
              <dd>
                <Prose text={meaning} />
              </dd>
            </div>
          ))}
        </dl>
      </div>
      <Refusal reason={refusal ?? draft?.obstacle ?? undefined} />
      <div class="builder-result">
        <output class="mono" aria-label="As text">
          {draft?.text}
        </output>
        {draft?.obstacle === null && (
          <span class="badge tone-good">
            <Icon name="good" />
            well formed
          </span>
        )}
        <button type="submit" class="button primary" aria-disabled={draft?.obstacle !== null}>
          Do it
        </button>
      </div>
    </form>
  );
}

interface ControlProps {
  field: DraftField;
  typed: string | undefined;
  enter(value: string): void;
}

function Control({ field: { kind, label, value, choices }, typed, enter }: ControlProps): JSX.Element {
  if (kind === "fixed") return <span class="builder-word mono">{value}</span>;
  if (kind === "switch") {
    return (
      <label class="check builder-word mono">
        <input
          type="checkbox"
          checked={(typed ?? value) === "on"}
          onChange={(event) => enter(event.currentTarget.checked ? "on" : "off")}
        />
        {label}
      </label>
    );
  }
  return (
    <div class={`builder-field builder-${kind}`}>
      <span class="label" aria-hidden="true">
        {label}
      </span>
      {kind === "free" ? (
        <Suggesting
          label={label}
          value={typed ?? value}
          placeholder={choices.length === 0 && typed === undefined ? "none known" : undefined}
          suggestions={choices}
          onType={enter}
          onPick={enter}
        />
      ) : (
        <select
          class="field mono"
          aria-label={label}
          value={choices.some((choice) => choice.value === typed) ? typed : value}
          onChange={(event) => enter(event.currentTarget.value)}
        >
          {kind === "key" && <option value="">{value === "" ? "add a setting…" : "leave this out"}</option>}
          {choices.map((choice) => (
            <option key={choice.value} value={choice.value}>
              {choice.value}
            </option>
          ))}
        </select>
      )}
    </div>
  );
}
