import { Field } from "../ui/Field";
import type { Parameter } from "./useWorkflow";

interface Props {
  params?: Record<string, Parameter>;
  /** Only those that the user has given. */
  values: Record<string, string>;
  onChange: (values: Record<string, string>) => void;
}

/** A field for each parameter that a run may set. One left empty keeps its own value. */
export function ParamFields({ params = {}, values, onChange }: Props) {
  return Object.entries(params)
    .filter(([, param]) => !param.constant)
    .map(([name, { value, choices, masked, description }]) => {
      const input = {
        value: Object.hasOwn(values, name) ? values[name] : "",
        required: value === undefined,
        onChange({ target }: { target: { value: string } }) {
          const { [name]: _, ...others } = values;
          onChange(target.value ? { ...others, [name]: target.value } : others);
        },
      };
      return (
        <Field key={name} label={name} hint={description}>
          {choices ? (
            <select {...input}>
              <option value="">
                {value === undefined ? "Choose one" : `${value} (its own value)`}
              </option>
              {choices.map((choice) => (
                <option key={choice} value={choice}>
                  {choice}
                </option>
              ))}
            </select>
          ) : (
            <input
              {...input}
              type={masked ? "password" : "text"}
              autoComplete={masked ? "new-password" : "off"}
              placeholder={masked && value ? "its own, hidden value" : value}
            />
          )}
        </Field>
      );
    });
}
