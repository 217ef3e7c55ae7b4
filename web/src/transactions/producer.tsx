import type { JSX } from "preact";
import { catalogue } from "../lab/runs";
import { scene } from "../lab/state";
import { BadgeChip } from "../parts/badge";
import { Facts } from "../parts/facts";
import { count } from "../parts/format";
import { SectionOffers } from "../parts/offers";
import { Refusal } from "../parts/refusal";
import type { Client, Subject, Transactor } from "../protocol";
import { Machine } from "./machine";

const SECTION = "Transaction";

export function TransactionOffers({ subject }: { subject: Subject }): JSX.Element {
  return <SectionOffers subject={subject} section={SECTION} />;
}

/** The controls of one simulated producer, and its side of its transactions. */
export function Producer({ client, transactor }: { client: Client; transactor: Transactor }): JSX.Element {
  const phases = catalogue.value?.phases ?? [];
  const phase = phases.find(({ id }) => id === transactor.phase);
  const decided = scene.transactions.value.get(transactor.transaction);
  const fact = (name: string, value: string | number | null | undefined) => ({
    name,
    value: `${value ?? "none"}`,
    meaning: null,
  });
  return (
    <>
      <div class="transactions-producer">
        <Machine phases={phases} current={transactor.phase} />
        <Facts
          facts={[
            fact("Producer id", transactor.producerId),
            fact("Epoch", transactor.epoch),
            fact("Coordinator", decided?.coordinator),
            fact("State there", decided?.state.label),
            fact("Committed", count(transactor.committed)),
            fact("Aborted", count(transactor.aborted)),
          ]}
        />
      </div>
      <p class="transactions-meaning" role="status">
        <strong>{phase?.label}.</strong> {phase?.meaning}{" "}
        {client.badges.map((badge) => (
          <BadgeChip key={badge.label} badge={badge} />
        ))}
      </p>
      <Refusal reason={transactor.failure ?? undefined} />
    </>
  );
}
