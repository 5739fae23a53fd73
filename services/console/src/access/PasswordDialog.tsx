import { type ChangeEvent, useState } from "react";
import { server } from "../api/client";
import { ConfirmDialog } from "../ui/ConfirmDialog";
import { Field } from "../ui/Field";

export function PasswordDialog({ onClose }: { onClose: () => void }) {
  const [typed, setTyped] = useState({ current: "", new: "", again: "" });
  const { again, ...body } = typed;
  const input = (key: keyof typeof typed) => ({
    type: "password",
    required: true,
    autoComplete: key === "current" ? "current-password" : "new-password",
    value: typed[key],
    onChange: ({ target }: ChangeEvent<HTMLInputElement>) =>
      setTyped({ ...typed, [key]: target.value }),
  });
  return (
    <ConfirmDialog
      title="Change your password"
      verb="Change"
      done="Changed. Your other sessions have ended."
      disabled={again !== body.new}
      action={() => server.PUT("/api/v1/me/password", { body })}
      onClose={onClose}
    >
      <Field label="Current password">
        <input {...input("current")} />
      </Field>
      <Field label="New password" hint="At least 12 characters.">
        <input {...input("new")} minLength={12} />
      </Field>
      <Field label="Once more" hint={!body.new.startsWith(again) && "The two differ."}>
        <input {...input("again")} />
      </Field>
    </ConfirmDialog>
  );
}
