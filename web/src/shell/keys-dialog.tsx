import type { JSX } from "preact";
import { catalogue } from "../lab/runs";
import { Dialog } from "../parts/dialog";
import { BINDINGS } from "./keys";
import { closeDialog } from "./panels";

const NAMES: Record<string, string> = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc" };

export function KeysDialog(): JSX.Element {
  return (
    <Dialog title="Keys" onClose={closeDialog}>
      <dl class="facts shell-keys">
        {BINDINGS.map(({ keys, meaning }) => (
          <div key={meaning}>
            <dt>
              {Object.keys(keys).map((key) => (
                <kbd key={key}>{NAMES[key] ?? key}</kbd>
              ))}
            </dt>
            <dd>{meaning}</dd>
          </div>
        ))}
      </dl>
      <p class="soft">
        Tab reaches everything else. Among tabs, partitions and records, the arrow keys move and Enter opens.
      </p>
      <p class="soft">Klamm {catalogue.value?.version}</p>
    </Dialog>
  );
}
