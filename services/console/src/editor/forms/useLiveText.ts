/** Text that changes the definition with each key, so that undo and unsaved work have it. */
import { type KeyboardEvent, useState } from "react";
import { toast } from "../../browser/toast";

/**
 * Each text is applied to the value as it was before the first key, so a half-typed name leaves no
 * trace. A change from elsewhere, such as an undo, ends the typing.
 */
export function useLiveText<T>(
  value: T,
  onChange: (value: T) => void,
  withText: (from: T, text: string) => T,
) {
  const [last, setLast] = useState<{ text: string; from: T; made: T }>();
  const typing = last && last.made === value ? last : undefined;
  if (last && !typing) setLast(undefined);
  const from = typing ? typing.from : value;
  return {
    text: typing?.text,
    from,
    type(text: string) {
      const made = withText(from, text);
      setLast({ text, from, made });
      if (made !== value) onChange(made);
    },
    end: () => setLast(undefined),
  };
}

interface NameInputOptions<T> {
  name: string;
  value: T;
  onChange: (value: T) => void;
  renamed: (from: T, name: string) => T;
  /** Why it cannot have that name. Until it can, it has the one that it had. */
  refusal: (from: T, name: string) => string | undefined;
}

/** The attributes of an input that renames something, and why what it holds is refused. */
export function useNameInput<T>({ name, value, onChange, renamed, refusal }: NameInputOptions<T>) {
  const typing = useLiveText(value, onChange, (from, text) =>
    refusal(from, text.trim()) ? from : renamed(from, text.trim()),
  );
  const refused = typing.text === undefined ? undefined : refusal(typing.from, typing.text.trim());
  function leave() {
    if (refused) toast(`${refused}, so it is still ${name}`, "failed");
    typing.end();
  }
  const attributes = {
    value: typing.text ?? name,
    spellCheck: false,
    "aria-invalid": Boolean(refused),
    onChange: ({ target }: { target: { value: string } }) => typing.type(target.value),
    onBlur: leave,
    onKeyDown(event: KeyboardEvent) {
      const undoes = refused && event.key === "z" && (event.ctrlKey || event.metaKey);
      if (event.key === "Enter") leave();
      if (!undoes && (event.key !== "Escape" || typing.text === undefined)) return;
      event.preventDefault();
      event.stopPropagation();
      if (typing.from !== value) onChange(typing.from);
      typing.end();
    },
  };
  return { attributes, refused };
}
