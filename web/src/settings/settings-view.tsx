// The settings of the cluster, a node, a topic or a client.

import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { outcome } from "../lab/acting";
import { clusters, regionOf, subjectName } from "../lab/names";
import { settingScope } from "../lab/selection";
import { frame, isAtPresent, scene } from "../lab/state";
import { useAnswer } from "../lab/use-answer";
import { count, plural } from "../parts/format";
import { Refusal } from "../parts/refusal";
import type { SettingRow, SettingScope } from "../protocol";
import { Row } from "./row";
import "./settings.css";

const REST_MS = 500;

export function SettingsView(): JSX.Element {
  const scope = settingScope.value;
  const [search, setSearch] = useState("");
  const [hasLocked, setHasLocked] = useState(true);
  return (
    <div class="settings">
      <div class="toolbar">
        <ScopeChooser />
        <input
          type="search"
          class="field settings-search"
          aria-label="Search settings"
          placeholder="Search settings"
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
        <label class="check">
          <input type="checkbox" checked={!hasLocked} onChange={() => setHasLocked(!hasLocked)} />
          Only what can be changed
        </label>
      </div>
      <Sheet key={JSON.stringify(scope)} scope={scope} search={search} hasLocked={hasLocked} />
    </div>
  );
}

function scopeName(scope: Exclude<SettingScope, { kind: "cluster" }>): string {
  if (scope.kind === "region") return `the cluster ${scope.id}`;
  const region = scope.kind === "node" || scope.kind === "client" ? regionOf(scope.id) : undefined;
  return region === undefined ? subjectName(scope) : `${scope.id} in ${region}`;
}

function ScopeChooser(): JSX.Element {
  const topics = [...scene.topics.value.values()].sort((a, b) => Number(a.isInternal) - Number(b.isInternal));
  const groups = [
    { label: "Mirrors", kind: "mirror", ids: [...scene.mirrors.value.keys()] },
    { label: "Topics", kind: "topic", ids: topics.map((topic) => topic.id) },
    { label: "Clients", kind: "client", ids: [...scene.clients.value.keys()] },
    { label: "Nodes", kind: "node", ids: [...scene.nodes.value.keys()] },
  ] as const;
  const [first, ...others] = clusters.value;
  const chosen = settingScope.value;
  const scope: SettingScope = chosen.kind === "region" && chosen.id === first ? { kind: "cluster" } : chosen;
  const keyOf = (kind: string, id: string): string => JSON.stringify({ kind, id });
  const isGone =
    scope.kind !== "cluster" &&
    !(scope.kind === "region" && others.includes(scope.id)) &&
    !groups.some((it) => it.kind === scope.kind && it.ids.includes(scope.id));
  return (
    <label class="settings-scope">
      Settings of
      <select
        class="field"
        value={scope.kind === "cluster" ? "" : keyOf(scope.kind, scope.id)}
        onChange={({ currentTarget: { value } }) => {
          settingScope.value = value === "" ? { kind: "cluster" } : JSON.parse(value);
        }}
      >
        <option value="">{first === undefined ? "the cluster" : `the cluster ${first}`}</option>
        {others.map((id) => (
          <option key={id} value={keyOf("region", id)}>
            the cluster {id}
          </option>
        ))}
        {isGone && <option value={keyOf(scope.kind, scope.id)}>{scopeName(scope)}</option>}
        {groups
          .filter(({ ids }) => ids.length > 0)
          .map(({ label, kind, ids }) => (
            <optgroup key={kind} label={label}>
              {ids.map((id) => (
                <option key={id} value={keyOf(kind, id)}>
                  {scopeName({ kind, id })}
                </option>
              ))}
            </optgroup>
          ))}
      </select>
    </label>
  );
}

function Sheet({ scope, search, hasLocked }: { scope: SettingScope; search: string; hasLocked: boolean }): JSX.Element {
  const asking = { follows: [frame, outcome], restMs: REST_MS };
  const { value: sheet, refusal } = useAnswer({ type: "settings", scope }, asking);
  // Rows keep the places that they first had, so that none jumps away while it is edited.
  const places = useRef(new Map<string, number>()).current;
  if (sheet === undefined) {
    return (
      <div class="empty">
        <Refusal reason={refusal} />
      </div>
    );
  }
  if (sheet.rows.length === 0) return <p class="empty">{sheet.note}</p>;

  for (const { name } of sheet.rows) places.set(name, places.get(name) ?? places.size);
  const words = search.toLowerCase().split(/\s+/);
  const fits = (row: SettingRow): boolean =>
    (hasLocked || row.lock === null) &&
    words.every((word) => `${row.name} ${row.meaning}`.toLowerCase().includes(word));
  const rows = sheet.rows.filter(fits).sort((a, b) => (places.get(a.name) ?? 0) - (places.get(b.name) ?? 0));
  return (
    <>
      <p class="settings-note soft">
        {sheet.note} {plural(sheet.rows.length, "setting")}, {count(sheet.rows.filter((row) => row.isChanged).length)}{" "}
        changed. {!isAtPresent.value && <b>These are the values at the present, not at the cursor.</b>}
      </p>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: rows that are all locked must scroll by keyboard too. */}
      <section class="settings-rows" aria-label={`Settings of ${sheet.title}`} tabIndex={0}>
        {rows.map((row) => (
          <Row key={row.name} scope={scope} title={sheet.title} row={row} />
        ))}
        {rows.length === 0 && <p class="empty">No setting here has these words.</p>}
      </section>
    </>
  );
}
