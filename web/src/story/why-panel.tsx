// Says what is amiss now and what has happened, each with its causes.

import type { JSX } from "preact";
import { take } from "../lab/state";
import { Happenings } from "./happenings";
import { Now } from "./now";
import { useAnnouncer } from "./use-announcer";
import "./story.css";

export function WhyPanel(): JSX.Element {
  const [announcement, announce] = useAnnouncer();
  return (
    <div class="why">
      <div class="why-parts fading" key={take.value}>
        <Now announce={announce} />
        <Happenings announce={announce} />
      </div>
      <p class="unseen" aria-live="polite">
        {announcement}
      </p>
    </div>
  );
}
