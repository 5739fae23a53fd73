/** Labelled inputs. */
import { Search } from "lucide-react";
import {
  type ComponentProps,
  cloneElement,
  type ReactElement,
  type ReactNode,
  useEffect,
  useEffectEvent,
  useId,
  useState,
} from "react";

interface FieldProps {
  label: string;
  hint?: ReactNode;
  /** One input, select or textarea. */
  children: ReactElement<{ id?: string; "aria-describedby"?: string }>;
}

export function Field({ label, hint, children }: FieldProps) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {cloneElement(children, { id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

type TextProps = Omit<FieldProps, "children"> &
  Omit<ComponentProps<"input">, "onChange"> & { onChange: (text: string) => void };

/** A field of one `input`, which gets the other props. */
export function TextField({ label, hint, onChange, ...input }: TextProps) {
  return (
    <Field label={label} hint={hint}>
      <input {...input} onChange={({ target }) => onChange(target.value)} />
    </Field>
  );
}

export const NameField = (props: Omit<TextProps, "label">) => (
  <TextField label="Name" required autoComplete="off" {...props} />
);

interface SearchProps {
  label: string;
  value: string;
  /** Called once the typing pauses. */
  onChange: (text: string) => void;
}

/** The key `/` goes to the first of these on the page. */
export function SearchBox({ label, value, onChange }: SearchProps) {
  const [typed, setTyped] = useState<string | null>(null);
  const settle = useEffectEvent((text: string) => {
    onChange(text);
    setTyped(null);
  });
  useEffect(() => {
    if (typed === null) return;
    const timer = setTimeout(() => settle(typed), 200);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <div className="search">
      <Search />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={typed ?? value}
        onChange={(event) => setTyped(event.target.value)}
      />
    </div>
  );
}
