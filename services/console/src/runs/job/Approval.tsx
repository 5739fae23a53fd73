/** What one attempt of an approval asks, and its decision. It fills a flex column. */
import { Check, X } from "lucide-react";
import { useState } from "react";
import type { Schemas } from "../../api/client";
import { useGet } from "../../api/queries";
import { useApi } from "../../api/workspace";
import { JobResult } from "../../output/JobResult";
import { Button } from "../../ui/Button";
import { ConfirmDialog } from "../../ui/ConfirmDialog";
import { TextField } from "../../ui/Field";
import { ErrorBox } from "../../ui/Notice";
import { Time } from "../../ui/Time";
import "./approval.css";

interface Props {
  run: string;
  job: string;
  attempt: Schemas["AttemptView"];
  question: Schemas["Question"];
}

export function Approval(props: Props) {
  const { run, attempt, question } = props;
  const { table, text } = question;
  return (
    <>
      <div className="approval">
        {text && (
          <p className="approval-text" tabIndex={0}>
            {text}
          </p>
        )}
        {attempt.decision ? (
          <DecisionNote decision={attempt.decision} state={attempt.state} />
        ) : attempt.state === "running" ? (
          <DecisionButtons {...props} />
        ) : (
          <p className="muted">Nobody decided. It was for {describeApprovers(question)}.</p>
        )}
        {table && (
          <p className="muted">
            {table.attempt ? `The table of ${table.job}:` : `${table.job} returned no table.`}
          </p>
        )}
      </div>
      {table?.attempt && (
        <JobResult run={run} job={table.job} attempt={table.attempt} item={null} />
      )}
    </>
  );
}

function DecisionNote({ decision: made, state }: { decision: Schemas["Decision"]; state: string }) {
  const isApproved = made.decision === "approved";
  return (
    <div role="status" aria-label="Decision">
      <p data-tone={isApproved ? "good" : "bad"}>
        <strong className="toned">{isApproved ? "Approved" : "Rejected"}</strong> by {made.by},{" "}
        <Time at={made.at} exact />
        {state === "cancelled" && ", but the run was cancelled first"}
      </p>
      {made.comment && <blockquote className="approval-text">{made.comment}</blockquote>}
    </div>
  );
}

type Verb = "approve" | "reject";

function DecisionButtons({ run, job, attempt, question }: Props) {
  const [verb, setVerb] = useState<Verb>();
  // The same people decide every item, so the first tells.
  const query = { job, limit: 1 };
  const { data, error } = useGet(
    "/runs/{run}/approvals",
    { path: { run }, query },
    { gcTime: 0, staleTime: 0 },
  );
  const [waiting] = data?.items ?? [];
  if (!waiting) return <ErrorBox error={error} />;
  if (waiting.refusal) return <p className="muted">You cannot decide: {waiting.refusal}.</p>;
  return (
    <div className="row">
      <Button kind="primary" icon={Check} onClick={() => setVerb("approve")}>
        Approve
      </Button>
      <Button kind="danger" icon={X} onClick={() => setVerb("reject")}>
        Reject
      </Button>
      {verb && (
        <DecisionDialog
          {...{ run, job, attempt, question, verb }}
          onClose={() => setVerb(undefined)}
        />
      )}
    </div>
  );
}

function DecisionDialog(props: Props & { verb: Verb; onClose: () => void }) {
  const { run, job, attempt, verb, onClose } = props;
  const api = useApi();
  const [comment, setComment] = useState("");
  const word = verb === "approve" ? "Approve" : "Reject";
  const request = {
    params: { path: { run, job } },
    body: { comment: comment || null, attempt: attempt.number, item: attempt.item },
  };
  return (
    <ConfirmDialog
      title={`${word} ${attempt.item === null ? job : `item ${attempt.item} of ${job}`}?`}
      verb={word}
      danger={verb === "reject"}
      action={() => api.POST(`/runs/{run}/jobs/{job}/${verb}`, request)}
      onClose={onClose}
    >
      <p>
        {verb === "approve"
          ? "The jobs that wait for it can then run. This cannot be taken back."
          : "It fails, and the jobs that need it are skipped. A rerun asks again."}
      </p>
      <TextField
        label="Comment"
        hint="Optional. It is kept with the decision and your name."
        value={comment}
        maxLength={1000}
        onChange={setComment}
      />
    </ConfirmDialog>
  );
}

const either = new Intl.ListFormat("en", { type: "disjunction" });

/** Such as "ada, ben, or anyone with the role admin". */
export const describeApprovers = ({
  approvers,
  role,
}: Pick<Schemas["Question"], "approvers" | "role">) =>
  either.format([...approvers, ...(role ? [`anyone with the role ${role}`] : [])]);
