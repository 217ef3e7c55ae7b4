// The console's line: a combobox whose list is the lab's completion of what is typed.
//
// Enter takes the line as it is, unless the user has moved into the list. Tab completes only a word that is begun or
// chosen, so a second Tab always leaves.

import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { act } from "../lab/acting";
import { ask } from "../lab/connection";
import { classes } from "../parts/format";
import { Icon } from "../parts/icon";
import type { Candidate, Completion } from "../protocol";
import { history, remember } from "./history";
import { Prose } from "./prose";

const NONE = -1;

export function Prompt(): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  const list = useRef<HTMLDivElement>(null);
  // `asked` is the text whose completion is wanted, and `isTabbed` says that Tab was quicker than the lab.
  // `recalled` counts back through the history.
  const line = useRef({ asked: null as string | null, recalled: 0, unsent: "", isTabbed: false }).current;
  const [shown, setShown] = useState<(Completion & { text: string }) | null>(null);
  const [active, setActive] = useState(NONE);
  const candidates = shown?.candidates ?? [];

  useLayoutEffect(() => {
    list.current?.children[Math.max(active, 0)]?.scrollIntoView({ block: "nearest" });
  }, [active, shown]);

  function close(): void {
    line.asked = null;
    setShown(null);
    setActive(NONE);
  }

  function complete(text: string): void {
    line.asked = text;
    line.recalled = 0;
    line.isTabbed = false;
    setActive(NONE);
    ask({ type: "complete", text }).then((completion) => {
      if (line.asked !== text) return;
      setShown({ ...completion, text });
      setActive(NONE);
      if (line.isTabbed && completion.candidates[0]) accept(completion.candidates[0]);
    }, close);
  }

  function accept({ text }: Candidate): void {
    if (input.current) input.current.value = text;
    complete(text);
  }

  function recall(field: HTMLInputElement, back: number): void {
    if (back > history.length) return;
    if (line.recalled === 0) line.unsent = field.value;
    close();
    line.recalled = back;
    field.value = history[history.length - back] ?? line.unsent;
  }

  function submit(field: HTMLInputElement): void {
    const action = field.value.trim();
    if (action === "") return;
    close();
    field.value = "";
    line.recalled = 0;
    remember(action);
    void act(action);
  }

  /** Says whether the key was the console's. */
  function obey(key: string, field: HTMLInputElement): boolean {
    // A list that was made for an earlier text would undo what has been typed since.
    const fresh = shown?.text === field.value ? candidates : [];
    const isCompleting = key === "Tab" && /[^\s=]$/.test(field.value);
    const chosen = fresh[active] ?? (isCompleting ? fresh[0] : undefined);
    const isAwaited = line.asked === field.value && shown?.text !== field.value;
    if (chosen && chosen.text !== field.value && ["Enter", "Tab", "ArrowRight"].includes(key)) accept(chosen);
    else if (isCompleting && isAwaited && !line.isTabbed) line.isTabbed = true;
    else if (key === "Enter") submit(field);
    else if (key === "Escape" && shown) close();
    else if (key === "ArrowDown" && candidates.length > 0) setActive((now) => (now + 1) % candidates.length);
    else if (key === "ArrowUp" && candidates.length > 0 && (active !== NONE || field.value !== "")) {
      setActive((now) => (now <= 0 ? candidates.length : now) - 1);
    } else if (key === "ArrowUp") recall(field, line.recalled + 1);
    else if (key === "ArrowDown" && line.recalled > 0) recall(field, line.recalled - 1);
    else if (key === "ArrowDown") complete(field.value);
    else return false;
    return true;
  }

  function onKeyDown(event: KeyboardEvent): void {
    const isPlain = !(event.isComposing || event.ctrlKey || event.metaKey || (event.shiftKey && event.key === "Tab"));
    if (isPlain && input.current && obey(event.key, input.current)) event.preventDefault();
  }

  return (
    <div class="console-prompt">
      <input
        ref={input}
        id="console-input"
        class="field mono"
        role="combobox"
        aria-label="Action"
        aria-autocomplete="list"
        aria-controls="console-list"
        aria-describedby={shown ? "console-verdict" : undefined}
        aria-expanded={candidates.length > 0}
        aria-activedescendant={candidates[active] && `console-option-${active}`}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        placeholder="Type an action, such as kill broker 1"
        onInput={(event) => complete(event.currentTarget.value)}
        onClick={(event) => complete(event.currentTarget.value)}
        onKeyDown={onKeyDown}
        onBlur={close}
      />
      <div class="console-popup" hidden={shown === null}>
        <div
          ref={list}
          id="console-list"
          role="listbox"
          tabIndex={-1}
          aria-label="Next words"
          hidden={candidates.length === 0}
          onMouseDown={(event) => event.preventDefault()}
        >
          {candidates.map((candidate, place) => (
            // biome-ignore lint/a11y/useKeyWithClickEvents: the combobox has the focus, and takes the keys.
            <div
              key={candidate.label}
              id={`console-option-${place}`}
              role="option"
              tabIndex={-1}
              aria-selected={place === active}
              onClick={() => accept(candidate)}
            >
              <span class="clip mono">{candidate.label}</span>
              <span class="clip soft">
                <Prose text={candidate.meaning} />
              </span>
            </div>
          ))}
        </div>
        {shown && <Verdict completion={shown} />}
      </div>
    </div>
  );
}

/** The parser's complaint is worth reading only once no word is left to offer. */
function Verdict({ completion: { candidates, obstacle } }: { completion: Completion }): JSX.Element {
  const isStuck = obstacle !== null && candidates.length === 0;
  return (
    <p id="console-verdict" class={classes("console-verdict", isStuck ? "tone-warning" : "tone-good")}>
      {isStuck && <Icon name="warning" />}
      {obstacle === null && <Icon name="good" />}
      {isStuck ? (
        <span>
          <Prose text={obstacle} />
        </span>
      ) : (
        <span class="soft">
          {obstacle === null && (
            <>
              <kbd>Enter</kbd> does it.{" "}
            </>
          )}
          {candidates.length > 0 && (
            <>
              <kbd>↑</kbd> <kbd>↓</kbd> choose, <kbd>Tab</kbd> completes, <kbd>Esc</kbd> closes.
            </>
          )}
        </span>
      )}
    </p>
  );
}
