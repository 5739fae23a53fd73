import { useWorkspaceSettings } from "../api/lookups";
import { TextField } from "../ui/Field";

interface Props {
  value: string;
  onChange: (time: string) => void;
  /** Unless given: the workspace's. */
  zone?: string;
}

export function PlanTimeField({ value, onChange, zone }: Props) {
  const settings = useWorkspaceSettings(!zone);
  const named = zone ?? (settings && (settings.timezone ?? "UTC"));
  return (
    <TextField
      label="Plan time"
      hint={`${named ? `In ${named}. ` : ""}If empty, the present time.`}
      type="datetime-local"
      value={value}
      onChange={onChange}
    />
  );
}
