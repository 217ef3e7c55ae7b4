import type { JSX } from "preact";
import { act } from "../lab/acting";
import { useAnswer } from "../lab/use-answer";
import type { Offer, Subject } from "../protocol";
import { classes } from "./format";

/** One that is switched off keeps the focus, so that the keyboard stays in place when its action has been taken. */
export function OfferButton({ offer, isPrimary }: { offer: Offer; isPrimary?: boolean }): JSX.Element {
  return (
    <button
      type="button"
      class={classes("button", isPrimary ? "primary" : `tone-${offer.tone}`)}
      aria-disabled={!offer.isEnabled}
      title={[offer.meaning, "", ...offer.actions].join("\n")}
      onClick={() => offer.isEnabled && act(...offer.actions)}
    >
      {offer.label}
    </button>
  );
}

/** The offers of one section of a thing's inspection, in a row. */
export function SectionOffers({ subject, section }: { subject: Subject; section: string }): JSX.Element {
  const offers = useAnswer({ type: "inspect", subject }).value?.offers ?? [];
  return <Row offers={offers} section={section} />;
}

function Row({ offers, section }: { offers: readonly Offer[]; section: string }): JSX.Element {
  return (
    <div class="buttons">
      {offers
        .filter((offer) => offer.section === section)
        .map((offer) => (
          <OfferButton key={offer.label} offer={offer} />
        ))}
    </div>
  );
}

const OPEN_SECTIONS = 2;

/** Buttons under the headings of their sections, of which the later ones start folded. */
export function Offers({ offers }: { offers: readonly Offer[] }): JSX.Element {
  return (
    <div class="offers">
      {[...new Set(offers.map((offer) => offer.section))].map((section, place) => (
        <details key={section} open={place < OPEN_SECTIONS}>
          <summary class="label">{section}</summary>
          <Row offers={offers} section={section} />
        </details>
      ))}
    </div>
  );
}
