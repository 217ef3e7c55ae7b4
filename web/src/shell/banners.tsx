import { useSignal } from "@preact/signals";
import type { ComponentChildren, JSX } from "preact";
import { connection } from "../lab/connection";
import { openingFailure } from "../lab/runs";
import { run } from "../lab/state";
import { sentence } from "../parts/format";
import { Icon } from "../parts/icon";
import type { Tone } from "../protocol";
import { isSite } from "../site/mode";

function Banner(props: { tone: Tone; onDismiss?(): void; children: ComponentChildren }): JSX.Element {
  return (
    <div class={`shell-banner tone-${props.tone}`} role={props.tone === "bad" ? "alert" : "status"}>
      <Icon name={props.tone} />
      <p>{props.children}</p>
      {props.onDismiss && (
        <button type="button" class="button quiet square" aria-label="Dismiss" onClick={props.onDismiss}>
          <Icon name="close" />
        </button>
      )}
    </div>
  );
}

/** What concerns the whole page or the whole run. */
export function Banners(): JSX.Element {
  const dismissed = useSignal<readonly string[]>([]);
  const remarks = (run.value?.remarks ?? []).map((remark) => ({ remark, key: `${run.value?.take} ${remark.meaning}` }));
  return (
    <section aria-label="Remarks">
      {connection.value === "lost" && (
        <Banner tone="bad">
          <strong>The page has lost the lab.</strong>{" "}
          {isSite ? "Load it again." : "It shows what it last saw, and keeps trying to reconnect."}
        </Banner>
      )}
      {isSite && connection.value === "open" && run.value === null && openingFailure.value === null && (
        <Banner tone="plain">The simulator is loading. It runs in this tab, and sends nothing anywhere.</Banner>
      )}
      {openingFailure.value !== null && (
        <Banner
          tone="bad"
          onDismiss={() => {
            openingFailure.value = null;
          }}
        >
          <strong>That run cannot be opened.</strong> {sentence(openingFailure.value)}
        </Banner>
      )}
      {remarks
        .filter(({ key }) => !dismissed.value.includes(key))
        .map(({ remark, key }) => (
          <Banner
            key={key}
            tone={remark.tone}
            onDismiss={() => {
              dismissed.value = [...dismissed.value, key];
            }}
          >
            <strong>{sentence(remark.label)}.</strong> {sentence(remark.meaning)}
          </Banner>
        ))}
    </section>
  );
}
