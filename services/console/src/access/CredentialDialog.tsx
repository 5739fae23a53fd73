import { Copy } from "lucide-react";
import { toast } from "../browser/toast";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Field } from "../ui/Field";

export interface Credential {
  title: string;
  label: string;
  value: string;
}

/** A new token or password, of which the server keeps only a hash. */
export function CredentialDialog({
  title,
  label,
  value,
  onClose,
}: Credential & { onClose: () => void }) {
  const copy = () => navigator.clipboard.writeText(value).then(() => toast("Copied"));
  return (
    <Dialog title={title} onClose={onClose}>
      <Field label={label} hint="Copy it now: it is not shown again.">
        <input className="mono" readOnly value={value} onFocus={({ target }) => target.select()} />
      </Field>
      <div className="row">
        <span className="grow" />
        {window.isSecureContext && (
          <Button icon={Copy} onClick={copy}>
            Copy
          </Button>
        )}
        <Button kind="primary" onClick={onClose}>
          Done
        </Button>
      </div>
    </Dialog>
  );
}
