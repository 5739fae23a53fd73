/** A definition's versions, what each one changed, and the way back to one. */

import { GitCommitHorizontal, Undo2 } from "lucide-react";
import { useState } from "react";
import { useGet, useList } from "../api/queries";
import { useApi, useCan } from "../api/workspace";
import { setParams, useParam } from "../browser/searchParams";
import { ChangeImpact } from "../lineage/Downstream";
import { Button } from "../ui/Button";
import { Commit } from "../ui/Commit";
import { ConfirmDialog } from "../ui/ConfirmDialog";
import { EmptyState, Pending } from "../ui/EmptyState";
import { Tag } from "../ui/Tag";
import { Time } from "../ui/Time";
import { Diff } from "./Diff";
import { ProjectRollbackDialog } from "./ProjectRollbackDialog";
import "./workflows.css";

interface Props {
  plural: "workflows" | "scripts";
  name: string;
  /** Of a workflow: the project that can be rolled back from here. */
  project?: string | null;
}

export function Versions({ plural, name, project }: Props) {
  const { items, error, more } = useList(`/${plural}/{name}/versions`, { path: { name } });
  const [asked] = useParam("version");
  if (!items) return <Pending error={error} />;
  const newest = items[0]?.version;
  if (!newest) {
    return (
      <EmptyState icon={GitCommitHorizontal} title="No versions yet">
        Submitting its draft makes the first.
      </EmptyState>
    );
  }
  const shown = Number(asked) || newest;
  return (
    <div className="versions">
      <nav aria-label="Versions">
        {items.map(({ version, note, created_by, created_at, commit, clean }) => (
          <button
            key={version}
            type="button"
            aria-current={version === shown}
            onClick={() => setParams({ version, against: null })}
          >
            <span className="row">
              <strong>Version {version}</strong>
              {version === newest && <Tag>newest</Tag>}
            </span>
            {note && <span>{note}</span>}
            <Commit of={{ commit, clean }} />
            <span className="muted">
              {created_by}, <Time at={created_at} />
            </span>
          </button>
        ))}
        {more && (
          <Button kind="quiet" onClick={more}>
            Older versions
          </Button>
        )}
      </nav>
      <Comparison
        plural={plural}
        name={name}
        project={project}
        version={shown}
        newest={newest}
        known={items.map(({ version }) => version)}
      />
    </div>
  );
}

function Comparison({
  plural,
  name,
  project,
  version,
  newest,
  known,
}: Props & { version: number; newest: number; known: number[] }) {
  const api = useApi();
  const [against, setAgainst] = useParam("against", String(version - 1 || newest));
  const [confirming, setConfirming] = useState<"version" | "project">();
  const canEdit = useCan("editor");
  const [older, newer] = [Math.min(version, Number(against)), Math.max(version, Number(against))];
  const changes = useGet(`/${plural}/{name}/compare`, {
    path: { name },
    query: { old: String(older), new: String(newer) },
  });
  const impactOf = (target: number) => (
    <ChangeImpact
      {...{ plural, name }}
      version={String(target)}
      lead={`Going back to version ${target} affects`}
    />
  );
  async function rollBack() {
    await api.POST(`/${plural}/{name}/rollback`, { params: { path: { name } }, body: { version } });
    setParams({ version: null, against: null });
  }
  return (
    <section aria-label="Changes">
      <div className="toolbar">
        <h2 className="grow">
          {older === newer ? `Version ${version}` : `From version ${older} to version ${newer}`}
        </h2>
        {newest > 1 && (
          <select
            aria-label="Compare with"
            value={against}
            onChange={(event) => setAgainst(event.target.value)}
          >
            {known
              .filter((each) => each !== version)
              .map((each) => (
                <option key={each} value={each}>
                  Compare with version {each}
                </option>
              ))}
          </select>
        )}
        {canEdit && version !== newest && (
          <Button icon={Undo2} onClick={() => setConfirming("version")}>
            Roll back to version {version}
          </Button>
        )}
        {canEdit && project && (
          <Button icon={Undo2} onClick={() => setConfirming("project")}>
            Roll back the project
          </Button>
        )}
      </div>
      {older !== newest && (
        <div className="version-impact">{impactOf(version === newest ? older : version)}</div>
      )}
      <Diff
        query={changes}
        same={
          <EmptyState
            icon={GitCommitHorizontal}
            title={newest > 1 ? "The two are the same" : "This is the only version"}
          >
            Each submitted change makes a version, and this shows what it changed.
          </EmptyState>
        }
      />
      {confirming === "project" && project && (
        <ProjectRollbackDialog
          project={project}
          workflow={name}
          onClose={() => setConfirming(undefined)}
        />
      )}
      {confirming === "version" && (
        <ConfirmDialog
          title={`Roll back to version ${version}?`}
          verb="Roll back"
          done={`Rolled ${name} back`}
          action={rollBack}
          onClose={() => setConfirming(undefined)}
        >
          <p>Its content becomes version {newest + 1}, which new runs use. No version is lost.</p>
          {impactOf(version)}
        </ConfirmDialog>
      )}
    </section>
  );
}
