import { Download, History, Pencil, Play, RotateCw, Trash2 } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { download } from "../api/download";
import { useApi, useCan } from "../api/workspace";
import { Button, LinkButton } from "../ui/Button";
import { ConfirmDialog } from "../ui/ConfirmDialog";
import { Menu } from "../ui/Menu";
import { BackfillDialog } from "./BackfillDialog";
import { RunDialog } from "./RunDialog";
import { StartSwitch } from "./StartSwitch";
import type { Workflow } from "./useWorkflow";

export function WorkflowActions({ workflow }: { workflow: Workflow }) {
  const { name, version, started } = workflow;
  const api = useApi();
  const [, navigate] = useLocation();
  const [canTrigger, canOperate, canEdit] = [
    useCan("trigger"),
    useCan("operator"),
    useCan("editor"),
  ];
  const [open, setOpen] = useState<"run" | "backfill" | "restart" | "delete">();
  const close = () => setOpen(undefined);
  const continuous = workflow.mode === "continuous";
  const scheduled = Object.keys(workflow.schedules_in_words).length > 0;
  const itself = { params: { path: { name } } };
  const save = () =>
    download(
      `${name}.yaml`,
      api.GET("/export", { params: { query: { name: [name] } }, parseAs: "blob" }),
    );
  return (
    <>
      {version && (
        <span className="row started">
          <StartSwitch {...workflow} />
          {started ? "Started" : "Stopped"}
        </span>
      )}
      {canOperate && scheduled && (
        <Button icon={History} onClick={() => setOpen("backfill")}>
          Backfill
        </Button>
      )}
      {canEdit && (
        <LinkButton icon={Pencil} href={`/workflows/${name}/edit`}>
          Edit
        </LinkButton>
      )}
      {canOperate && continuous && started && (
        <Button icon={RotateCw} onClick={() => setOpen("restart")}>
          Restart
        </Button>
      )}
      {canTrigger && version && !continuous && (
        <Button kind="primary" icon={Play} onClick={() => setOpen("run")}>
          Run
        </Button>
      )}
      <Menu
        items={[
          !!version && { label: "Download as YAML", icon: Download, run: save },
          canEdit && { label: "Delete", icon: Trash2, danger: true, run: () => setOpen("delete") },
        ]}
      />
      {open === "run" && <RunDialog name={name} onClose={close} />}
      {open === "backfill" && <BackfillDialog workflow={workflow} onClose={close} />}
      {open === "restart" && (
        <ConfirmDialog
          title={`Restart ${name}?`}
          verb="Restart"
          action={() => api.POST("/workflows/{name}/restart", itself)}
          onClose={close}
        >
          <p>Its run is stopped, and then a new one starts on version {version}.</p>
        </ConfirmDialog>
      )}
      {open === "delete" && (
        <ConfirmDialog
          title={`Delete ${name}?`}
          verb="Delete"
          danger
          done={`Deleted ${name}`}
          action={() => api.DELETE("/workflows/{name}", itself).then(() => navigate("/workflows"))}
          onClose={close}
        >
          <p>Nothing starts it any more. Its past runs stay.</p>
          {workflow.draft && (
            <p>
              It has a draft by {workflow.draft.authors.map(({ name }) => name).join(" and ")},
              which can be restored from Earlier drafts, at the editor's address.
            </p>
          )}
        </ConfirmDialog>
      )}
    </>
  );
}
