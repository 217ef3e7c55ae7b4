// A message's fields, folded where they are many.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "../parts/icon";
import type { Field } from "../protocol";

/** Of more branches than this side by side, none is open at first. */
const MOST_UNFOLDED = 3;

export function FieldTree({ fields }: { fields: readonly Field[] }): JSX.Element {
  const branches = fields.filter((field) => field.fields.length > 0);
  const isList = branches.length > MOST_UNFOLDED && branches.length >= fields.length - 1;
  return (
    <ul class="traffic-fields">
      {fields.map((field, place) => (
        <li key={place}>
          {field.fields.length > 0 ? (
            <Branch field={field} isOpenAtFirst={!isList && field.name !== "header"} />
          ) : (
            <Line field={field} />
          )}
        </li>
      ))}
    </ul>
  );
}

function Branch({ field, isOpenAtFirst }: { field: Field; isOpenAtFirst: boolean }): JSX.Element {
  const [isOpen, setOpen] = useState(isOpenAtFirst);
  return (
    <>
      <button type="button" class="traffic-fold" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <Icon name={isOpen ? "down" : "right"} />
        <Line field={field} />
      </button>
      {isOpen && <FieldTree fields={field.fields} />}
    </>
  );
}

function Line({ field }: { field: Field }): JSX.Element {
  return (
    <span class="traffic-field">
      <bdi class="soft">{field.name}</bdi> {field.value !== null && <bdi class="traffic-value">{field.value}</bdi>}
    </span>
  );
}
