// One task on one instance: how far it is, and what its stores hold.

import type { JSX } from "preact";
import { nameOf } from "../lab/names";
import { select } from "../lab/selection";
import { scene } from "../lab/state";
import { Facts } from "../parts/facts";
import { count } from "../parts/format";
import { Icon } from "../parts/icon";
import type { Fact, StateStore, StreamTask } from "../protocol";
import { chosenStore, type Place, storesAt } from "./choice";
import { eventTime, fullEventTime } from "./event-time";
import { DUTIES } from "./instances";
import { PHASES, Windows } from "./windows";

export function storesOf(place: Place): StateStore[] {
  return storesAt(place).flatMap((id) => scene.stores.value.get(id) ?? []);
}

function factsOf({ duty, streamTime, inputs, progress }: StreamTask): Fact[] {
  if (duty === "orphaned") return [];
  if (duty !== "active") {
    const value = progress ? `at offset ${count(progress[0])} of ${count(progress[1])}` : "not read yet";
    return [{ name: "Changelogs", value, meaning: "Added up over its stores." }];
  }
  return [
    {
      name: "Stream time",
      value: streamTime === null ? "none yet" : eventTime(streamTime),
      meaning: "The latest timestamp that this task has seen, in UTC. Only records move it.",
    },
    {
      name: "Reads",
      value: inputs.map(([id, next]) => (next === null ? nameOf(id) : `${nameOf(id)} at ${count(next)}`)).join(", "),
      meaning: "Its partitions, each with the next offset to process.",
    },
  ];
}

function Rows({ store, hasWindows }: { store: StateStore; hasWindows: boolean }): JSX.Element {
  return (
    <table class="streams-rows" aria-label={`The store ${store.name}`}>
      <thead>
        <tr>
          <th>Key</th>
          {hasWindows && <th class="streams-span">Window</th>}
          <th>Value</th>
          <th class="streams-time">{hasWindows ? "State" : "Timestamp"}</th>
        </tr>
      </thead>
      <tbody>
        {store.rows.map(({ key, value, timestamp, window }, place) => (
          <tr key={place}>
            <td class="clip" title={key}>
              {key}
            </td>
            {window && (
              <td class="clip" title={`${fullEventTime(window.start)} to ${fullEventTime(window.end)}`}>
                {eventTime(window.start)} – {eventTime(window.end)}
              </td>
            )}
            <td class="clip mono" title={value}>
              {value}
            </td>
            <td class="clip soft" title={window?.phase ? PHASES[window.phase].meaning : fullEventTime(timestamp)}>
              {window ? window.phase && PHASES[window.phase].label : eventTime(timestamp)}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Contents({ store, streamTime }: { store: StateStore; streamTime: number | null }): JSX.Element {
  const hasWindows = store.rows.some(({ window }) => window !== null);
  if (store.rows.length === 0) return <p class="soft">This store is empty.</p>;
  return (
    <>
      {hasWindows && <Windows rows={store.rows} streamTime={streamTime} />}
      <Rows store={store} hasWindows={hasWindows} />
      {store.hasMoreRows && <p class="soft">It has more than these {count(store.rows.length)} rows.</p>}
    </>
  );
}

export function TaskPanel({ place }: { place: Place }): JSX.Element {
  const { instance, task } = place;
  const stores = storesOf(place);
  const store = stores.find(({ name }) => name === chosenStore.value) ?? stores[0];
  return (
    <section class="streams-detail" aria-label="The chosen task">
      <h2 class="clip">
        {task ? `Task ${task.name}` : "Global tables"}{" "}
        <span class="soft">on {scene.clients.value.get(instance.id)?.name ?? instance.id}</span>
      </h2>
      {task && task.duty !== "active" && <p class="soft">{DUTIES[task.duty].meaning}</p>}
      {task && <Facts facts={factsOf(task)} />}
      {store ? (
        <>
          <div class="buttons">
            {stores.map(({ name }) => (
              <button
                key={name}
                type="button"
                class="button"
                aria-pressed={name === store.name}
                onClick={() => {
                  chosenStore.value = name;
                }}
              >
                <Icon name="store" />
                <span class="clip">{name}</span>
              </button>
            ))}
            <button
              type="button"
              class="link"
              title={nameOf(store.changelog)}
              onClick={() => select({ kind: "topic", id: store.changelog })}
            >
              {task ? "Its changelog" : "Its topic"}
            </button>
          </div>
          <Contents store={store} streamTime={task?.streamTime ?? null} />
        </>
      ) : (
        task?.duty === "active" && <p class="soft">This task keeps no state.</p>
      )}
    </section>
  );
}
