import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { addressOf } from "../lab/address";
import { ask, reasonOf } from "../lab/connection";
import { useAnswer } from "../lab/use-answer";
import { Dialog } from "../parts/dialog";
import { plural, time } from "../parts/format";
import { Refusal } from "../parts/refusal";
import type { Shared } from "../protocol";
import { ImportButton } from "./import";
import { closeDialog } from "./panels";
import { useOpening } from "./use-opening";

/** Long enough for the browser to have begun the download. */
const DOWNLOAD_MS = 10_000;

function ShareLink({ shared }: { shared: Shared }): JSX.Element {
  const field = useRef<HTMLInputElement>(null);
  const [copying, setCopying] = useState("");
  const address = addressOf({ kind: "link", link: shared.link });
  async function copy(): Promise<void> {
    field.current?.select();
    try {
      await navigator.clipboard.writeText(address);
      setCopying("Copied.");
    } catch {
      setCopying("The link is selected; copy it with your keyboard.");
    }
  }
  return (
    <>
      <div class="shell-link">
        <input ref={field} class="field mono" aria-label="Link" readOnly value={address} />
        <button type="button" class="button primary" onClick={copy}>
          Copy
        </button>
      </div>
      <p class="soft">
        It holds Klamm's version, the seed and {plural(shared.actions, "action")}, and plays them again up to{" "}
        {time(shared.untilMs)}. The trace hash there is <code>{shared.traceHash}</code>.{" "}
        <span role="status">{copying}</span>
      </p>
    </>
  );
}

function download(name: string, text: string): void {
  const anchor = document.createElement("a");
  anchor.href = URL.createObjectURL(new Blob([text], { type: "application/yaml" }));
  anchor.download = name;
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), DOWNLOAD_MS);
}

export function ShareDialog(): JSX.Element {
  const link = useAnswer({ type: "share", isWhole: false }, { follows: [] });
  const [open, refusal] = useOpening();
  const [exported, setExported] = useState<{ remarks?: string[]; refusal?: string }>({});
  function exportRun(): void {
    ask({ type: "export" }).then(
      ({ fileName, text, remarks }) => {
        download(fileName, text);
        setExported({ remarks });
      },
      (error: unknown) => setExported({ refusal: reasonOf(error) }),
    );
  }
  return (
    <Dialog title="Share" onClose={closeDialog}>
      <h3 class="label">A link to this moment</h3>
      {link.value && <ShareLink shared={link.value} />}
      <Refusal reason={link.refusal} />
      <h3 class="label">A file</h3>
      <p class="soft">
        A scenario file can be edited, given narration and expectations, and played by <code>klamm run</code>.
      </p>
      <div class="buttons">
        <button type="button" class="button" onClick={exportRun}>
          Export as a scenario file
        </button>
        <ImportButton open={open} />
      </div>
      <div role="status">
        {exported.remarks?.map((remark) => (
          <p key={remark}>{remark}</p>
        ))}
      </div>
      <Refusal reason={refusal ?? exported.refusal} />
    </Dialog>
  );
}
