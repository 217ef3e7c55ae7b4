// Keeps a component's question answered as the cursor moves.

import { effect, type ReadonlySignal } from "@preact/signals";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Command } from "../protocol";
import { type AnswerTo, ask, connection, reasonOf } from "./connection";
import { frame, isPlaying, take } from "./state";

export interface Asked<T> {
  /** The last answer. It stays while the next is on its way, also after the question has changed. */
  value?: T;
  refusal?: string;
}

export interface Asking {
  /** Asks again when one of these changes, and for each new run. By default, the cursor's frame. */
  follows?: readonly ReadonlySignal<unknown>[];
  /** The least time between two askings while the cursor plays. */
  restMs?: number;
}

/** At most one request is on its way. A `null` command asks nothing. */
export function useAnswer<C extends Command>(command: C | null, asking: Asking = {}): Asked<AnswerTo<C>> {
  const { follows = [frame], restMs = 100 } = asking;
  const [asked, setAsked] = useState<Asked<AnswerTo<C>>>({});
  const line = useRef({ command, isBusy: false, isStale: false, isGone: false }).current;
  line.command = command;

  async function refresh(): Promise<void> {
    line.isStale = true;
    if (line.isBusy) return;
    line.isBusy = true;
    while (line.isStale && !line.isGone && line.command !== null) {
      line.isStale = false;
      const next = await ask(line.command).then(
        (value) => ({ value }),
        (error: unknown) => ({ refusal: reasonOf(error) }),
      );
      if (connection.peek() === "open" && !line.isGone) setAsked(next);
      if (isPlaying.peek()) await new Promise((resume) => setTimeout(resume, restMs));
    }
    line.isBusy = false;
  }

  useEffect(
    () =>
      effect(() => {
        for (const source of follows) source.value;
        if (take.value >= 0 && connection.value === "open") void refresh();
      }),
    [JSON.stringify(command)],
  );
  useEffect(
    () => () => {
      line.isGone = true;
    },
    [],
  );
  return command === null ? {} : asked;
}
