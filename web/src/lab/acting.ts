// Changing the cluster. What is done while looking at the past needs the viewer's choice first.

import { signal } from "@preact/signals";
import type { Command } from "../protocol";
import { ask, reasonOf } from "./connection";
import { clock, run } from "./state";

export interface Outcome {
  /** The action, or what else was asked for. */
  asked: string;
  state: "pending" | "done" | "failed";
  text: string;
}

export type Choice = "rewind" | "present" | "cancel";
type Change = Extract<Command, { type: "act" | "set" | "dropMessage" }>;

/** Of the last thing that the viewer asked for. */
export const outcome = signal<Outcome | null>(null);
/** Set while the viewer is asked where an action should go. */
export const crossroads = signal<{ asked: string; choose(choice: Choice): void } | null>(null);

async function reachThePresent(asked: string): Promise<boolean> {
  if (clock.peek()?.isAtPresent && !run.peek()?.isGuided) return true;
  const choice = await new Promise<Choice>((choose) => {
    crossroads.value = { asked, choose };
  });
  crossroads.value = null;
  return choice === "rewind" ? tell({ type: "rewind" }) : choice === "present";
}

async function carryOut(asked: string, command: Change): Promise<boolean> {
  const pending: Outcome = { asked, state: "pending", text: "" };
  outcome.value = pending;
  try {
    const text = await ask(command);
    if (outcome.peek() === pending) outcome.value = { asked, state: "done", text };
    return true;
  } catch (error) {
    outcome.value = { asked, state: "failed", text: reasonOf(error) };
    return false;
  }
}

/** Shows how it goes beside the console, and says whether it succeeded. */
export async function change(asked: string, command: Change): Promise<boolean> {
  return (command.type === "dropMessage" || (await reachThePresent(asked))) && carryOut(asked, command);
}

/** Takes actions one after another, and stops at the first that fails. */
export async function act(...actions: string[]): Promise<boolean> {
  if (!(await reachThePresent(actions.join(", ")))) return false;
  for (const action of actions) {
    if (!(await carryOut(action, { type: "act", action }))) return false;
  }
  return true;
}

/** Sends a command that has no answer to use, shows its refusal, and says whether it was obeyed. */
export function tell(command: Command): Promise<boolean> {
  return ask(command).then(
    () => true,
    (error: unknown) => {
      outcome.value = { asked: "", state: "failed", text: reasonOf(error) };
      return false;
    },
  );
}

export function showFrame(frame: number): void {
  void tell({ type: "seek", to: { kind: "frame", frame } });
}
