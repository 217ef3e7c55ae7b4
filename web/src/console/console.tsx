// The row in which actions are typed, and their outcomes shown.

import type { JSX } from "preact";
import { act } from "../lab/acting";
import { OutcomeLine } from "./outcome-line";
import "./console.css";

function submit(event: JSX.TargetedKeyboardEvent<HTMLInputElement>): void {
  const text = event.currentTarget.value.trim();
  if (event.key !== "Enter" || text === "") return;
  event.currentTarget.value = "";
  void act(text);
}

export function Console(): JSX.Element {
  return (
    <section class="console" aria-label="Console">
      <div class="console-prompt">
        <input
          id="console-input"
          class="field mono"
          aria-label="Action"
          placeholder="Type an action"
          onKeyDown={submit}
        />
      </div>
      <OutcomeLine />
    </section>
  );
}
