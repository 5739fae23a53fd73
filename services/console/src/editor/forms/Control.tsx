/** Chooses the control for a value from its schema alone. */
import { isFields, isTrue, NO_FIELDS, RawScalar, textOf, unquoted } from "../model/value";
import { Cards, Mapping, Rows } from "./Collections";
import { type ControlProps, FormContext, useForm, useInput } from "./context";
import { KindFields } from "./KindFields";
import { MonthDays } from "./MonthDays";
import { Chips, Picker } from "./Picker";
import { SecretText } from "./SecretText";
import { JsonText, PlainText, TemplateText } from "./TextControls";
import { Toggles } from "./Toggles";

export function Control(props: ControlProps) {
  const { shape } = props;
  if (shape.anyOf) return <PresetOrCustom {...props} />;
  if (shape.properties) return <Nested {...props} />;
  if (shape.additionalProperties) return <Mapping {...props} />;
  if (shape.items) {
    const { enum: choices, properties, short_form, language, format } = shape.items;
    if (format === "month-day") return <MonthDays {...props} />;
    if (choices) return <Toggles {...props} />;
    if (properties && !short_form) return <Cards {...props} />;
    return properties || language === "text" || format ? <Rows {...props} /> : <Chips {...props} />;
  }
  if (shape.type === "boolean") return <BooleanControl {...props} />;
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
      <KindFields {...props} />
    </fieldset>
  );
}

function Select(props: ControlProps & { words?: Record<string, string> }) {
  const { shape, value, onChange, words } = props;
  const [text, fallback] = [textOf(value), String(shape.default ?? "")];
  const choices = new Set([fallback, ...(shape.enum ?? []).map(String), text || fallback]);
  return (
    <select
      {...useInput(props)}
      value={text || fallback}
      onChange={({ target }) =>
        onChange(target.value === fallback ? undefined : unquoted(target.value))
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

function BooleanControl(props: ControlProps) {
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
        onChange(checked === shape.default ? undefined : new RawScalar(`${checked}`))
      }
    />
  );
}

/** A preset, or an object of one's own. */
function PresetOrCustom(props: ControlProps) {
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
