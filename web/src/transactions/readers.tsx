import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { fullNameOf, partitionList } from "../lab/names";
import { selection } from "../lab/selection";
import { useAnswer } from "../lab/use-answer";
import { CellView } from "../logs/cell";
import { count, sentence } from "../parts/format";
import { Icon } from "../parts/icon";
import type { Cell, ReadingRow } from "../protocol";

const ROWS = 30;

function Given({ cell, hidden }: { cell: Cell; hidden: string | null }): JSX.Element {
  return (
    <td class={hidden === null ? "given" : "soft"}>
      <div title={hidden ?? undefined}>
        <Icon name={hidden === null ? "good" : "close"} />
        <span class="clip">{hidden ?? cell.value ?? "no value"}</span>
      </div>
    </td>
  );
}

function Row({ partition, topicId, row }: { partition: string; topicId: string; row: ReadingRow }): JSX.Element {
  const { cell } = row;
  const choose = (): void => {
    selection.value = {
      kind: "record",
      place: { partition, topicId, offset: cell.offset, leaderEpoch: cell.leaderEpoch },
    };
  };
  return (
    <tr>
      <th scope="row">
        <button type="button" class="link" onClick={choose}>
          {count(cell.offset)}
        </button>
      </th>
      <td>
        <CellView cell={cell} />
      </td>
      <Given cell={cell} hidden={row.hiddenUncommitted} />
      <Given cell={cell} hidden={row.hiddenCommitted} />
    </tr>
  );
}

/** One partition as readers at both isolation levels get it. It follows `written` until the viewer chooses another. */
export function Readers({ written }: { written: string | undefined }): JSX.Element {
  const [chosen, setChosen] = useState<string>();
  const lastWritten = useRef(written);
  lastWritten.current = written ?? lastWritten.current;
  const ids = partitionList.value.filter((it) => !it.isInternal).map((it) => it.id);
  const partition = [chosen, lastWritten.current, ids[0]].find((id) => id !== undefined && ids.includes(id));
  const reading = useAnswer(partition === undefined ? null : { type: "reading", partition, count: ROWS }).value;
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }, [reading?.rows.at(-1)?.cell.offset]);

  if (partition === undefined) return <p class="empty">There is no topic to read yet.</p>;
  return (
    <section class="transactions-readers" aria-labelledby="readers">
      <div class="toolbar">
        <h2 id="readers">What readers are given of</h2>
        <select
          class="field"
          aria-label="Partition"
          value={partition}
          onChange={(event) => setChosen(event.currentTarget.value)}
        >
          {ids.map((id) => (
            <option key={id} value={id}>
              {fullNameOf(id)}
            </option>
          ))}
        </select>
        {reading?.obstacle && <span class="soft">{sentence(reading.obstacle)}</span>}
      </div>
      <div class="transactions-table" ref={scroller}>
        <table>
          <thead>
            <tr>
              <th scope="col">Offset</th>
              <th scope="col">In the log</th>
              <th scope="col">
                <code>read_uncommitted</code>
                <span>reads up to the high watermark: {reading && count(reading.highWatermark)}</span>
              </th>
              <th scope="col">
                <code>read_committed</code>
                <span>reads up to the last stable offset: {reading && count(reading.lastStable)}</span>
              </th>
            </tr>
          </thead>
          <tbody>
            {reading?.rows.map((row) => (
              <Row key={row.cell.offset} partition={partition} topicId={reading.topicId} row={row} />
            ))}
          </tbody>
        </table>
        {reading?.rows.length === 0 && <p class="soft">The partition is empty.</p>}
      </div>
    </section>
  );
}
