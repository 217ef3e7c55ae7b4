import type { ComponentChildren, JSX, RefObject } from "preact";
import { isSelected, select } from "../lab/selection";
import type { Subject } from "../protocol";
import { type Box, styleOf } from "./geometry";

interface Props {
  subject: Subject;
  class: string;
  box?: Box;
  title?: string;
  element?: RefObject<HTMLButtonElement | null>;
  children: ComponentChildren;
}

/** A thing in the picture, which a click selects. */
export function Pick({ subject, class: names, box, title, element, children }: Props): JSX.Element {
  return (
    <button
      ref={element}
      type="button"
      class={`picture-pick ${names}`}
      style={box && { position: "absolute", ...styleOf(box) }}
      title={title}
      aria-pressed={isSelected(subject)}
      onClick={() => select(subject)}
    >
      {children}
    </button>
  );
}
