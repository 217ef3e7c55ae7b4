import type { JSX } from "preact";
import { type Choice, crossroads } from "../lab/acting";
import { clock, run } from "../lab/state";
import { Dialog } from "../parts/dialog";
import { sentence, time } from "../parts/format";

/** Asks where an action should go that is taken in the past, or in a scenario. */
export function Crossroads(): JSX.Element | null {
  const question = crossroads.value;
  const now = question && clock.value;
  if (!question || !now) return null;
  const isGuided = run.value?.isGuided;
  const choose = (choice: Choice) => (): void => question.choose(choice);
  const consequence = isGuided
    ? "Taking over leaves the cluster as it is here, and drops the rest of the scenario."
    : `Rewinding discards the ${time(now.presentMs - now.cursorMs, 1)} that came after.`;
  return (
    <Dialog
      title={isGuided ? "Take over from the scenario?" : "You are looking at the past"}
      onClose={choose("cancel")}
    >
      <p>
        <code>{question.asked}</code>
      </p>
      <p>{now.noRewind === null ? consequence : sentence(now.noRewind)}</p>
      <div class="buttons">
        {now.noRewind === null && (
          <button type="button" class="button primary" data-first onClick={choose("rewind")}>
            {isGuided ? "Take over and do it" : `Rewind to ${time(now.cursorMs)} and do it`}
          </button>
        )}
        {!isGuided && (
          <button type="button" class="button" data-first onClick={choose("present")}>
            Do it now
          </button>
        )}
        <button type="button" class="button" onClick={choose("cancel")}>
          Cancel
        </button>
      </div>
    </Dialog>
  );
}
