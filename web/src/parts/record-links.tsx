import type { JSX } from "preact";
import { selection } from "../lab/selection";
import type { RecordLink } from "../protocol";

/** Under the headings of their sections. Each opens its record's story. */
export function RecordLinks({ links }: { links: readonly RecordLink[] }): JSX.Element {
  return (
    <>
      {[...new Set(links.map((link) => link.section))].map((section) => (
        <div key={section} class="record-links">
          <h3 class="label">{section}</h3>
          <ul aria-label={section}>
            {links
              .filter((link) => link.section === section)
              .map(({ label, place }, number) => (
                <li key={number}>
                  <button
                    type="button"
                    class="link clip"
                    title={label}
                    onClick={() => {
                      selection.value = { kind: "record", place };
                    }}
                  >
                    {label}
                  </button>
                </li>
              ))}
          </ul>
        </div>
      ))}
    </>
  );
}
