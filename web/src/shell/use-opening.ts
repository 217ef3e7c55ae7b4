import { useState } from "preact/hooks";
import { reasonOf } from "../lab/connection";
import { goTo } from "../lab/runs";
import { view } from "../lab/selection";
import type { Opening } from "../protocol";
import { closeDialog } from "./panels";

/** Opens a run from a dialog, which closes if that succeeds and otherwise has a reason to show. */
export function useOpening(): [(choose: () => Opening | Promise<Opening>) => Promise<void>, string | undefined] {
  const [refusal, setRefusal] = useState<string>();
  async function open(choose: () => Opening | Promise<Opening>): Promise<void> {
    try {
      await goTo(await choose());
      view.value = "cluster";
      closeDialog();
    } catch (error) {
      setRefusal(reasonOf(error));
    }
  }
  return [open, refusal];
}
