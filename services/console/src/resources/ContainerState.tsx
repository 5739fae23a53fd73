/** Whether a container runs, with the way to start or stop it and to its logs. */
import { Play, Square } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { POLL_INTERVAL, useAction, useGet } from "../api/queries";
import { useApi, useCan } from "../api/workspace";
import { capitalize } from "../format/text";
import { Button } from "../ui/Button";
import { ConfirmDialog } from "../ui/ConfirmDialog";
import type { Tone } from "../ui/Notice";
import { Tag } from "../ui/Tag";

const TONES: Record<string, Tone> = {
  running: "good",
  starting: "busy",
  stopping: "warn",
  failed: "bad",
};

export function ContainerState({ container }: { container: Record<string, unknown> }) {
  const [api, canOperate] = [useApi(), useCan("operator")];
  const [confirming, setConfirming] = useState(false);
  const [name, state] = [String(container.name), String(container.state)];
  const params = { path: { name } };
  const start = useAction(() => api.POST("/containers/{name}/start", { params }));
  const isOn = state === "running" || state === "starting";
  return (
    <span className="row">
      <Tag tone={TONES[state] ?? "plain"}>{capitalize(state)}</Tag>
      {canOperate && (
        <Button
          kind="quiet"
          icon={isOn ? Square : Play}
          label={`${isOn ? "Stop" : "Start"} ${name}`}
          busy={start.isPending || state === "stopping"}
          onClick={() => (isOn ? setConfirming(true) : start.mutate())}
        />
      )}
      {Boolean(container.run) && (
        <Link className="link" href={`/runs/${container.run}`}>
          Logs
        </Link>
      )}
      <span className="muted clip" title={String(container.reason ?? "")}>
        {String(container.reason ?? "")}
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
