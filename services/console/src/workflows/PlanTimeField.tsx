import { useGet } from "../api/queries";
import { useWorkspace } from "../api/workspace";
import { Field } from "../ui/Field";

interface Props {
  value: string;
  onChange: (time: string) => void;
  /** Unless given: the workspace's. */
  zone?: string;
}

export function PlanTimeField({ value, onChange, zone }: Props) {
  const path = { workspace: useWorkspace().name };
  const { data } = useGet("/api/v1/workspaces/{workspace}", { path }, { enabled: !zone });
  const named = zone ?? (data && (data.timezone ?? "UTC"));
  return (
    <Field label="Plan time" hint={`${named ? `In ${named}. ` : ""}If empty, the present time.`}>
      <input
        type="datetime-local"
        value={value}
        onChange={({ target }) => onChange(target.value)}
      />
    </Field>
  );
}
