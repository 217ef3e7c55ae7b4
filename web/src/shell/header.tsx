import { useSignalEffect } from "@preact/signals";
import type { JSX } from "preact";
import logo from "../icon.svg";
import { outcome } from "../lab/acting";
import { reasonOf } from "../lab/connection";
import { goTo } from "../lab/runs";
import { run } from "../lab/state";
import { Icon } from "../parts/icon";
import { isSite } from "../site/mode";
import { opener } from "./panels";
import { switchTheme } from "./theme";
import { Totals } from "./totals";

function goLive(): void {
  goTo({ kind: "live" }).catch((error: unknown) => {
    outcome.value = { asked: "", state: "failed", text: reasonOf(error) };
  });
}

function RunName(): JSX.Element | null {
  const info = run.value;
  if (info === null) return null;
  const detail = info.bootstrap === null ? `Private, seed ${info.seed}` : info.bootstrap;
  const meaning =
    info.bootstrap === null ? `Only this tab sees this run. Its seed is ${info.seed}.` : `bootstrap.servers=${detail}`;
  return (
    <div class="shell-run">
      <strong class="clip" title={info.title}>
        {info.title}
      </strong>
      <span class="clip soft" title={meaning}>
        {detail}
      </span>
    </div>
  );
}

export function Header(): JSX.Element {
  useSignalEffect(() => {
    document.title = run.value === null ? "Klamm" : `${run.value.title} · Klamm`;
  });
  return (
    <header class="shell-header">
      <h1>
        <img src={logo} alt="" width="24" height="24" />
        Klamm
      </h1>
      <RunName />
      <Totals />
      <nav class="buttons" aria-label="Runs">
        {!isSite && run.value?.bootstrap === null && (
          <button type="button" class="button" title="The cluster that real clients connect to" onClick={goLive}>
            Live lab
          </button>
        )}
        <button type="button" class="button" onClick={opener("scenarios")}>
          Scenarios
        </button>
        <button type="button" class="button" onClick={opener("new-run")}>
          New run
        </button>
        <button type="button" class="button" onClick={opener("share")}>
          Share
        </button>
        <button type="button" class="button quiet square" title="Switch between light and dark" onClick={switchTheme}>
          <Icon name="theme" />
        </button>
        <button type="button" class="button quiet square" aria-label="Keys" title="Keys" onClick={opener("keys")}>
          ?
        </button>
      </nav>
    </header>
  );
}
