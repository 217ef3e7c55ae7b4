// One offset of a log. Its kind shows in its shape and its mark as well as its colour.

import type { JSX } from "preact";
import { classes } from "../parts/format";
import type { Cell, CellKind, Copying } from "../protocol";
import "./cell.css";

const KINDS: Record<CellKind, string> = {
  record: "record",
  open: "record in an open transaction",
  committed: "committed record",
  aborted: "aborted record",
  commitMarker: "commit marker",
  abortMarker: "abort marker",
  gap: "gap left by compaction",
  forgotten: "no longer remembered",
};

const COPYINGS: Record<Copying, string> = { waiting: "not copied yet", leftBehind: "left behind" };

const FACES: Partial<Record<CellKind, string>> = { commitMarker: "C", abortMarker: "A", gap: "·", forgotten: "?" };

/** Whether it has a story to open. */
export function isRecord(cell: Cell): boolean {
  return cell.kind !== "gap" && cell.kind !== "forgotten";
}

/** All that a cell shows, in words. */
export function inWords(cell: Cell, isTruncated = false): string {
  const words = [`offset ${cell.offset}`, cell.isLost && "lost", isTruncated && "truncated", KINDS[cell.kind]];
  words.push(cell.copying !== null && COPYINGS[cell.copying]);
  words.push(cell.isTombstone && "tombstone", cell.key !== null && `key ${cell.key}`);
  words.push(cell.value !== null && `value ${cell.value}`, isRecord(cell) && `epoch ${cell.leaderEpoch}`);
  return words.filter(Boolean).join(", ");
}

interface Props {
  cell: Cell;
  isTruncated?: boolean;
}

/** Decoration: whatever holds it says the same with {@link inWords}. */
export function CellView({ cell, isTruncated = false }: Props): JSX.Element {
  const face = FACES[cell.kind] ?? cell.key ?? cell.value ?? "";
  return (
    <span
      class={classes(
        "logs-cell",
        `is-${cell.kind}`,
        cell.copying && `is-${cell.copying}`,
        cell.isLost && "is-lost",
        isTruncated && "is-truncated",
      )}
      aria-hidden="true"
    >
      {cell.isLost && <b>✕</b>}
      {!cell.isLost && cell.copying === "leftBehind" && <b>!</b>}
      {cell.isTombstone && <b>∅</b>}
      {/* Keys tend to differ in their ends, so a long one loses its start. */}
      <span class="clip" dir="rtl">
        <bdi dir="ltr">{face}</bdi>
      </span>
    </span>
  );
}
