/** Home's card of the approvals that wait for this user. Without any, there is no card. */
import { Link } from "wouter";
import { jobHref } from "../api/hrefs";
import { POLL_INTERVAL, useGet } from "../api/queries";
import { JobIcon } from "../graph/JobIcon";
import { DraftTag } from "../ui/Tag";
import { PlanTime, Time } from "../ui/Time";
import { HomeCard } from "./HomeCard";

export function WaitingApprovals() {
  const { data } = useGet(
    "/approvals",
    { query: { mine: true } },
    { refetchInterval: POLL_INTERVAL },
  );
  if (!data?.items.length) return null;
  return (
    <HomeCard
      title={data.next ? "Waiting for your approval: the oldest" : "Waiting for your approval"}
      total={data.items.length}
      tone="warn"
      none=""
    >
      {data.items.map((each) => (
        <Link key={each.id} href={jobHref(each)}>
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
    </HomeCard>
  );
}
