import { Copy } from "lucide-react";
import { useRef, useState } from "react";
import { pluralize } from "../format/text";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { charactersIn, wholeText } from "./cells";

/** One value of a table, whole. */
export function CellDialog(props: { title: string; value: unknown; onClose: () => void }) {
  const text = wholeText(props.value);
  const box = useRef<HTMLTextAreaElement>(null);
  const [said, setSaid] = useState("");
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setSaid("Copied");
    } catch {
      // A page that is not served over HTTPS has no clipboard.
      box.current?.select();
      setSaid("It is selected: copy it with Ctrl-C");
    }
  }
  return (
    <Dialog title={props.title} wide onClose={props.onClose}>
      <textarea ref={box} className="whole-cell mono" aria-label="Value" readOnly value={text} />
      <div className="row wrap">
        <span className="muted grow">{pluralize(charactersIn(text), "character")}</span>
        <span role="status">{said}</span>
        <Button kind="primary" icon={Copy} onClick={copy}>
          Copy
        </Button>
      </div>
    </Dialog>
  );
}
