import type { JSX } from "preact";

/** A sentence of the manual, in which backticks enclose code. */
export function Prose({ text }: { text: string }): JSX.Element {
  return <>{text.split("`").map((piece, place) => (place % 2 === 1 ? <code key={place}>{piece}</code> : piece))}</>;
}
