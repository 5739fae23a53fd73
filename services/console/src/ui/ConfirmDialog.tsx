import type { ReactNode } from "react";
import { useAction } from "../api/queries";
import { Dialog } from "./Dialog";

interface Props {
  title: string;
  /** The main button's words. */
  verb: string;
  action: () => Promise<unknown>;
  done?: string;
  danger?: boolean;
  disabled?: boolean;
  onClose: () => void;
  children?: ReactNode;
}

/** A dialog that makes one change. It closes when that is done, or shows why it was refused. */
export function ConfirmDialog({ verb, action, done, danger, disabled, ...dialog }: Props) {
  const change = useAction(action, { done, inline: true, onDone: dialog.onClose });
  const submit = {
    label: verb,
    run: () => change.mutate(),
    busy: change.isPending,
    danger,
    disabled,
  };
  return <Dialog {...dialog} submit={submit} error={change.error} />;
}
