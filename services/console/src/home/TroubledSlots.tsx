/** Home's card of the replication slots that are in trouble. Without any, there is no card. */
import { Link } from "wouter";
import { SlotStatus, useSlots } from "../activity/ReplicationSlotsPage";
import { troubleOf } from "../activity/slotTrouble";
import { HomeCard } from "./HomeCard";

export function TroubledSlots() {
  const slots = useSlots().items?.filter(troubleOf);
  if (!slots?.length) return null;
  return (
    <HomeCard title="Replication slots in trouble" total={slots.length} tone="bad" none="">
      {slots.map((slot) => (
        <Link key={slot.name} href="/replication-slots">
          <div className="grow">
            <div className="row">
              <strong className="clip">{slot.workflow}</strong>
              <span className="muted clip grow">
                {slot.job}, in {slot.connection}
              </span>
            </div>
            <div className="muted run-reason">{troubleOf(slot)}</div>
          </div>
          <SlotStatus slot={slot} />
        </Link>
      ))}
    </HomeCard>
  );
}
