import { Plus, Workflow } from "lucide-react";
import { useCan } from "../api/workspace";
import { LinkButton } from "../ui/Button";
import { EmptyState } from "../ui/EmptyState";

export function NoWorkflows() {
  const action = useCan("editor") && (
    <LinkButton icon={Plus} href="/new-workflow">
      Build the first one
    </LinkButton>
  );
  return (
    <EmptyState icon={Workflow} title="No workflows yet" action={action}>
      A workflow is a graph of jobs that runs by hand, on a schedule or on an event. An editor
      builds one here, or sends YAML files with <code>headrace apply</code>.
    </EmptyState>
  );
}
