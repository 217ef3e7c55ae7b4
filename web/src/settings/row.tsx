// One setting, edited in place. Nothing is sent before Enter or "Set", since a change may restart a client.

import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Prose } from "../console/prose";
import { Suggesting } from "../console/suggesting";
import { change, outcome } from "../lab/acting";
import { classes, sentence } from "../parts/format";
import { Icon } from "../parts/icon";
import { Refusal } from "../parts/refusal";
import type { SettingRow, SettingScope } from "../protocol";

const UNSET = "not set";

export function Row({ scope, title, row }: { scope: SettingScope; title: string; row: SettingRow }): JSX.Element {
  const form = useRef<HTMLFormElement>(null);
  const [edit, setEdit] = useState<string | null>(null);
  const [refusal, setRefusal] = useState<string>();
  const [isPending, setPending] = useState(false);
  const isTaken = useRef(false);
  const value = edit ?? row.value;

  // A change stays under way until the next sheet, so that the old value does not flash up again.
  useLayoutEffect(() => {
    if (!isTaken.current) return;
    isTaken.current = false;
    setPending(false);
    setEdit(null);
  }, [row]);

  function enter(to: string): void {
    setEdit(to === row.value ? null : to);
    setRefusal(undefined);
  }

  async function set(to: string): Promise<void> {
    // The button that was pressed is about to go.
    form.current?.querySelector<HTMLElement>(".field")?.focus();
    const asked = `${title}: ${row.name}${to === "" ? " back to its default" : `=${to}`}`;
    setPending(true);
    const isDone = await change(asked, { type: "set", scope, name: row.name, value: to });
    const last = outcome.peek();
    isTaken.current = isDone;
    setPending(isDone);
    setRefusal(!isDone && last?.asked === asked && last.state === "failed" ? last.text : undefined);
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== "Escape" || value === row.value) return;
    event.preventDefault();
    enter(row.value);
  }

  return (
    <form
      ref={form}
      class={classes("settings-row", row.isChanged && "settings-changed")}
      aria-label={row.name}
      onKeyDown={onKeyDown}
      onSubmit={(event) => {
        event.preventDefault();
        if (value !== row.value && !isPending) void set(value);
      }}
    >
      <div>
        <span class="settings-name mono">{row.name}</span>{" "}
        {row.isChanged && <span class="badge settings-mark">changed</span>}
        <p class="soft">
          <Prose text={row.meaning} />
        </p>
      </div>
      <div class="settings-value">
        {row.lock === null ? (
          <Editor row={row} value={value} enter={enter} />
        ) : (
          <span class="settings-locked mono">
            <Icon name="lock" />
            {row.value || UNSET}
          </span>
        )}
        {isPending && <span class="soft">Under way…</span>}
        {!isPending && value !== row.value && (
          <button type="submit" class="button primary">
            Set
          </button>
        )}
        {!isPending && value === row.value && row.isOwn && (
          <button type="button" class="button" title="Takes back what is set here" onClick={() => set("")}>
            Restore default
          </button>
        )}
        <p class="soft">
          {row.isChanged && `${sentence(row.origin ?? "")}. `}
          {row.isChanged && row.default !== "" && `Kafka's default is ${row.default}. `}
          {row.lock !== null && <Prose text={row.lock} />}
        </p>
      </div>
      <Refusal reason={refusal} />
    </form>
  );
}

function Editor({ row, value, enter }: { row: SettingRow; value: string; enter(value: string): void }): JSX.Element {
  if (row.choices.length === 0) {
    const suggestions = row.suggestions.map((value) => ({ value, meaning: "" }));
    return (
      <Suggesting
        label={row.name}
        value={value}
        placeholder={UNSET}
        suggestions={suggestions}
        onType={enter}
        onPick={enter}
      />
    );
  }
  return (
    <select
      class="field mono"
      aria-label={row.name}
      value={value}
      onChange={(event) => enter(event.currentTarget.value)}
    >
      {[...new Set([...row.choices, row.value])].map((choice) => (
        <option key={choice} value={choice}>
          {choice || UNSET}
        </option>
      ))}
    </select>
  );
}
