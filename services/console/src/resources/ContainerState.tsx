/** Whether a container runs, with the way to start or stop it and to its logs. */
import { Play, Square } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import type { Schemas } from "../api/client";
import { POLL_INTERVAL, useAction, useGet } from "../api/queries";
import { useApi, useCan } from "../api/workspace";
import { capitalize } from "../format/text";
import { Button } from "../ui/Button";
import { ConfirmDialog } from "../ui/ConfirmDialog";
import type { Tone } from "../ui/Notice";
import { Tag } from "../ui/Tag";

export type Container = Schemas["StoredContainer"];

const TONES: Record<NonNullable<Container["state"]>, Tone> = {
  stopped: "plain",
  running: "good",
  starting: "busy",
  stopping: "warn",
  failed: "bad",
};

export function ContainerState({ container }: { container: Container }) {
  const [api, canOperate] = [useApi(), useCan("operator")];
  const [confirming, setConfirming] = useState(false);
  const { name, state = "stopped", run, reason } = container;
  const params = { path: { name } };
  const start = useAction(() => api.POST("/containers/{name}/start", { params }));
  const isOn = state === "running" || state === "starting";
  return (
    <span className="row">
      <Tag tone={TONES[state]}>{capitalize(state)}</Tag>
      {canOperate && (
        <Button
          kind="quiet"
          icon={isOn ? Square : Play}
          label={`${isOn ? "Stop" : "Start"} ${name}`}
          busy={start.isPending || state === "stopping"}
          onClick={() => (isOn ? setConfirming(true) : start.mutate())}
        />
      )}
      {run && (
        <Link className="link" href={`/runs/${run}`}>
          Logs
        </Link>
      )}
      <span className="muted clip" title={reason ?? undefined}>
        {reason}
      </span>
      {confirming && (
        <ConfirmDialog
          title={`Stop ${name}?`}
          verb="Stop"
          danger
          action={() => api.POST("/containers/{name}/stop", { params })}
          onClose={() => setConfirming(false)}
        >
          <p>Queries that run in it now will fail. The next one starts it again.</p>
        </ConfirmDialog>
      )}
    </span>
  );
}

export function LiveContainerState({ name }: { name: string }) {
  const { data } = useGet(
    "/containers/{name}",
    { path: { name } },
    { refetchInterval: POLL_INTERVAL },
  );
  return data && <ContainerState container={data} />;
}
