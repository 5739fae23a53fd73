/** Chooses the control for a value from its schema alone. */
import type { Shape } from "../model/shapes";
import { Bare, isFields, isTrue, NO_FIELDS, textOf, unquoted } from "../model/value";
import { Cards, Mapping, Rows } from "./Collections";
import { type ControlProps, FormContext, useForm, useInput } from "./form";
import { Group } from "./Group";
import { MonthDays } from "./MonthDays";
import { Chips, Picker } from "./Picker";
import { SecretText } from "./SecretText";
import { JsonText, PlainText, TemplateText } from "./Texts";
import { Toggles } from "./Toggles";

/** Do its parts show their own problems? */
export const hasParts = (shape: Shape) =>
  Boolean(shape.properties || shape.additionalProperties || shape.items?.properties);

export function Control(props: ControlProps) {
  const { shape } = props;
  if (shape.anyOf) return <Either {...props} />;
  if (shape.properties) return <Nested {...props} />;
  if (shape.additionalProperties) return <Mapping {...props} />;
  if (shape.items) {
    const { enum: choices, properties, short_form, language, format } = shape.items;
    if (format === "month-day") return <MonthDays {...props} />;
    if (choices) return <Toggles {...props} />;
    if (properties && !short_form) return <Cards {...props} />;
    return properties || language === "text" || format ? <Rows {...props} /> : <Chips {...props} />;
  }
  if (shape.type === "boolean") return <Truth {...props} />;
  if (shape.enum) return <Select {...props} />;
  if (!shape.type) return <JsonText {...props} />;
  if (shape.secret) return <SecretText {...props} />;
  if (shape.names || shape.format === "time-zone") return <Picker {...props} />;
  return shape.language || shape.format === "code" ? (
    <TemplateText {...props} />
  ) : (
    <PlainText {...props} />
  );
}

function Nested({ label, ...props }: ControlProps) {
  return (
    <fieldset className="nested" aria-label={label}>
      <Group {...props} />
    </fieldset>
  );
}

function Select(props: ControlProps & { words?: Record<string, string> }) {
  const { shape, value, onChange, words } = props;
  const [text, usual] = [textOf(value), String(shape.default ?? "")];
  const choices = new Set([usual, ...(shape.enum ?? []).map(String), text || usual]);
  return (
    <select
      {...useInput(props)}
      value={text || usual}
      onChange={({ target }) =>
        onChange(target.value === usual ? undefined : unquoted(target.value))
      }
    >
      {[...choices].map((choice) => (
        <option key={choice} value={choice}>
          {words?.[choice] ?? (choice || "Not set")}
        </option>
      ))}
    </select>
  );
}

function Truth(props: ControlProps) {
  const { shape, value, onChange } = props;
  const input = useInput(props);
  if (typeof shape.default !== "boolean") {
    return (
      <Select {...props} shape={{ enum: ["true", "false"] }} words={{ true: "Yes", false: "No" }} />
    );
  }
  return (
    <input
      {...input}
      type="checkbox"
      checked={value === undefined ? shape.default : isTrue(value)}
      onChange={({ target: { checked } }) =>
        onChange(checked === shape.default ? undefined : new Bare(`${checked}`))
      }
    />
  );
}

/** A preset, or an object of one's own. */
function Either(props: ControlProps) {
  const { shape, value, onChange } = props;
  const form = useForm();
  const own = shape.anyOf?.find((each) => each.properties);
  const presets = shape.anyOf?.flatMap((each) => each.enum ?? []) ?? [];
  if (!own || !presets.length) return <JsonText {...props} />;
  return (
    <>
      <Select
        {...props}
        shape={{ enum: [...presets, "custom"] }}
        value={isFields(value) ? "custom" : value}
        onChange={(next) => onChange(next === "custom" ? NO_FIELDS : next)}
      />
      {isFields(value) && (
        <FormContext value={{ ...form, problems: [] }}>
          <Nested {...props} shape={own} />
        </FormContext>
      )}
    </>
  );
}
