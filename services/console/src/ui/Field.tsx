/** Labelled inputs. */
import { Search } from "lucide-react";
import {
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
