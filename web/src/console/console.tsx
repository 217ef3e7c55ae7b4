// The row in which actions are typed or built, and their outcomes shown.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "../parts/icon";
import { Builder } from "./builder";
import { OutcomeLine } from "./outcome-line";
import { Prompt } from "./prompt";
import "./console.css";

export function Console(): JSX.Element {
  const [isBuilding, setBuilding] = useState(false);
  return (
    <section class="console" aria-label="Console">
      <button type="button" class="button" aria-haspopup="dialog" onClick={() => setBuilding(true)}>
        <Icon name="bolt" />
        All actions
      </button>
      <Prompt />
      <OutcomeLine />
      {isBuilding && <Builder onClose={() => setBuilding(false)} />}
    </section>
  );
}
