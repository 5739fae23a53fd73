/** Modal dialogs. One is open for as long as it is rendered. */
import { X } from "lucide-react";
import { type ComponentProps, type ReactNode, useId, useLayoutEffect, useRef } from "react";
import { createPortal } from "react-dom";
import { Button } from "./Button";
import { ErrorBox } from "./Notice";

export function Modal({ onClose, ...rest }: ComponentProps<"dialog"> & { onClose: () => void }) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    return () => dialog?.close(); // which gives the focus back
  }, []);
  return createPortal(
    <dialog
      ref={element}
      onClose={(event) => event.target === element.current && onClose()}
      {...rest}
    />,
    document.body,
  );
}

const FIELD = "input, select, textarea";
const TEXT_FIELD = "input:not([type=checkbox], [type=radio]), textarea";

interface Props {
  title: string;
  onClose: () => void;
  /** The main button, which Enter presses too. */
  submit?: { label: string; run: () => void; busy?: boolean; disabled?: boolean; danger?: boolean };
  error?: Error | null;
  wide?: boolean;
  children?: ReactNode;
}

export function Dialog({ title, onClose, submit, error, wide, children }: Props) {
  const id = useId();
  const heading = useRef<HTMLHeadingElement>(null);
  const firstFocus = useRef(submit?.danger ? TEXT_FIELD : FIELD);
  // The user may be typing as it opens, and a space or Enter must press nothing.
  useLayoutEffect(() => {
    if (!document.activeElement?.matches(firstFocus.current)) heading.current?.focus();
  }, []);
  return (
    <Modal onClose={onClose} aria-labelledby={id} className={wide ? "wide" : undefined}>
      <form
        className="dialog"
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          submit?.run();
        }}
      >
        <h2 id={id} ref={heading} tabIndex={-1}>
          {title}
        </h2>
        <div className="stack padded">
          {children}
          <ErrorBox error={error} />
        </div>
        {submit && (
          <footer>
            <Button onClick={onClose}>Back</Button>
            <Button
              type="submit"
              kind={submit.danger ? "danger" : "primary"}
              busy={submit.busy}
              disabled={submit.disabled}
            >
              {submit.label}
            </Button>
          </footer>
        )}
        <Button className="close" kind="quiet" icon={X} label="Close" onClick={onClose} />
      </form>
    </Modal>
  );
}
