/** Any number of a few choices. */
import { listOf, textOf, unquoted } from "../model/value";
import { type ControlProps, useForm } from "./context";

export function Toggles({ label, shape, value, onChange }: ControlProps) {
  const { readOnly } = useForm();
  const chosen =
    value === undefined ? ((shape.default ?? []) as string[]) : listOf(value).map(textOf);
  const all = [...new Set([...(shape.items?.enum ?? []).map(String), ...chosen])];
  function toggle(choice: string) {
    const next = all.filter((each) => chosen.includes(each) !== (each === choice));
    onChange(next.length ? next.map(unquoted) : undefined);
  }
  return (
    <fieldset className="toggles" aria-label={label} disabled={readOnly}>
      {all.map((choice) => (
        <button
          key={choice}
          type="button"
          aria-pressed={chosen.includes(choice)}
          onClick={() => toggle(choice)}
        >
          {choice}
        </button>
      ))}
    </fieldset>
  );
}
