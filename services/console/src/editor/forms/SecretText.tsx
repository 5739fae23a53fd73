/** A password or another secret. A stored one stays until it is typed over, or removed on purpose. */
import { KeyRound, X } from "lucide-react";
import { useState } from "react";
import { useNames } from "../../api/lookups";
import { Button } from "../../ui/Button";
import { Menu } from "../../ui/Menu";
import { at, textOf } from "../model/value";
import { holdsNoSecret, REDACTED } from "../state/redact";
import { type ControlProps, useForm, useInput } from "./context";

const isSealed = (text: string) => text.includes("${secret.sealed.");

export function SecretText(props: ControlProps) {
  const { label, shape, path, value, onChange } = props;
  const input = useInput(props);
  const secrets = useNames("Secret");
  const text = textOf(value);
  const [isStored, isLeftOut] = [isSealed(text), text === REDACTED];
  const saved = textOf(at(useForm().editor.stored?.value, ...path));
  const stored = isSealed(saved) ? saved : undefined;
  /** What the field held before `text` was typed, and holds again once that is taken back. */
  const [typed, setTyped] = useState<{ text: string; over?: string }>();

  function type(next: string) {
    const before = isStored || isLeftOut || !text ? text : stored;
    const over = typed?.text === text ? typed.over : before;
    setTyped(next ? { text: next, over } : undefined);
    onChange(next || over || undefined);
  }
  const attributes = {
    ...input,
    className: "grow",
    value: isStored || isLeftOut ? "" : text,
    placeholder: isStored ? "Stored. Type to replace it" : isLeftOut ? "Type it again" : undefined,
    spellCheck: false,
    onChange: ({ target }: { target: { value: string } }) => type(target.value),
  };
  const isReference = text.includes("${") && holdsNoSecret(text) && !isStored && !isLeftOut;
  return (
    <div className="row secret">
      {shape.format === "lines" ? (
        <textarea {...attributes} rows={3} />
      ) : (
        <input
          {...attributes}
          type={isReference ? "text" : "password"}
          autoComplete="new-password"
        />
      )}
      {!input.disabled && (
        <Menu
          items={[
            stored !== undefined &&
              stored !== text && { label: "Keep the stored one", run: () => onChange(stored) },
            ...secrets.map(({ name }) => ({
              label: name,
              run: () => onChange(`\${secret.${name}}`),
            })),
          ]}
        >
          <Button icon={KeyRound} label={`Use a secret as ${label.toLowerCase()}`} />
        </Menu>
      )}
      {!input.disabled && (isStored || isLeftOut) && (
        <Button
          icon={X}
          label={`Remove the ${label.toLowerCase()}`}
          onClick={() => onChange(undefined)}
        />
      )}
    </div>
  );
}
