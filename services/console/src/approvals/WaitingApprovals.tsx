/** Home's card of the approvals that wait for this user. Without any, there is no card. */
import { Link } from "wouter";
import { LIVE, useGet } from "../api/queries";
import { JobIcon } from "../graph/JobIcon";
import { Section } from "../home/Section";
import { DraftTag } from "../ui/DraftTag";
import { PlanTime, Time } from "../ui/Time";
import { pageOfApproval } from "./words";

export function WaitingApprovals() {
  const { data } = useGet("/approvals", { query: { mine: true } }, { refetchInterval: LIVE });
  if (!data?.items.length) return null;
  return (
    <Section
      title={data.next ? "Waiting for your approval: the oldest" : "Waiting for your approval"}
      total={data.items.length}
      tone="warn"
      none=""
    >
      {data.items.map((each) => (
        <Link key={each.id} href={pageOfApproval(each)}>
          <JobIcon type="approval" />
          <div className="grow">
            <div className="row">
              <strong className="clip">{each.workflow}</strong>
              {each.draft && <DraftTag />}
              <span className="muted clip grow">
                {each.job}
                {each.item !== null && `, item ${each.item}`}, for <PlanTime of={each} />
              </span>
            </div>
            {each.question.text && <div className="muted run-reason">{each.question.text}</div>}
          </div>
          <span className="muted">
            <Time at={each.asked_at} />
          </span>
        </Link>
      ))}
    </Section>
  );
}
