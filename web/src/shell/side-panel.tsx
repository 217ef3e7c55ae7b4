import type { JSX } from "preact";
import { GuidePanel } from "../guide/guide-panel";
import { Suggestions } from "../guide/suggestions";
import { Inspector } from "../inspector/inspector";
import { selection } from "../lab/selection";
import { run } from "../lab/state";
import { WhyPanel } from "../story/why-panel";

export function SidePanel(): JSX.Element {
  return (
    <aside class="shell-side" aria-label="Guide, selection and story">
      {run.value?.isGuided ? <GuidePanel /> : selection.value === null && <Suggestions />}
      {selection.value !== null && <Inspector chosen={selection.value} />}
      <div class="shell-why card">
        <WhyPanel />
      </div>
    </aside>
  );
}
