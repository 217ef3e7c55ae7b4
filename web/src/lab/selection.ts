// What the viewer has chosen to look at.

import { signal } from "@preact/signals";
import type { RecordPlace, SettingScope, Subject } from "../protocol";

export type Selection =
  { kind: "subject"; subject: Subject } | { kind: "record"; place: RecordPlace } | { kind: "message"; number: number };

export type View = "cluster" | "logs" | "transactions" | "streams" | "messages" | "charts" | "settings";

export const view = signal<View>("cluster");
/** What the side panel describes. */
export const selection = signal<Selection | null>(null);
export const settingScope = signal<SettingScope>({ kind: "cluster" });

export function select(subject: Subject): void {
  selection.value = { kind: "subject", subject };
}

function idOf(subject: Subject): string {
  return subject.kind === "cluster" ? "" : subject.id;
}

export function isSelected(subject: Subject): boolean {
  const chosen = selection.value;
  return chosen?.kind === "subject" && chosen.subject.kind === subject.kind && idOf(chosen.subject) === idOf(subject);
}

export function editSettings(scope: SettingScope): void {
  settingScope.value = scope;
  view.value = "settings";
}
