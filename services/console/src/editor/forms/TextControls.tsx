/** The controls for text: plain, templates and code, and JSON. */
import { useState } from "react";
import { CodeEditor } from "../code/CodeEditor";
import { isCode } from "../code/languages";
import { readJson, writeJson } from "../model/json";
import { textOf, toJson, unquoted } from "../model/value";
import { unitsOf } from "../model/yaml";
import { type ControlProps, problemsUnder, useForm, useInput } from "./context";

const CLOCK = String.raw`\d\d:\d\d(:\d\d)?`;
const DATE = String.raw`\d{4,}-\d\d-\d\d`;
const NATIVE: Record<string, [type: string, fits: RegExp]> = {
  date: ["date", new RegExp(`^(${DATE})?$`)],
  time: ["time", new RegExp(`^(${CLOCK})?$`)],
  "local-date-time": ["datetime-local", new RegExp(`^(${DATE}T${CLOCK})?$`)],
};
const EXAMPLES: Record<string, string> = {
  duration: "Such as 90s, 5m or 1h30m",
  condition: "#{…}",
  pattern: "Such as in/*.csv, s3://lake/in/ or sftp://host/a.csv",
};

export function exampleOf({ shape }: ControlProps): string {
  return String(shape.default ?? EXAMPLES[shape.format ?? shape.language ?? ""] ?? "");
}

export function PlainText(props: ControlProps) {
  const { shape, value, onChange } = props;
  const text = textOf(value);
  const [type, fits] = NATIVE[shape.format ?? ""] ?? [];
  const isNumber = shape.type !== "string";
  const attributes = {
    ...useInput(props),
    value: text,
    placeholder: exampleOf(props),
    onChange: ({ target }: { target: { value: string } }) =>
      onChange((isNumber ? unquoted(target.value) : target.value) || undefined),
  };
  if (shape.format === "lines" || text.includes("\n")) return <textarea {...attributes} rows={4} />;
  return (
    <input
      {...attributes}
      type={fits?.test(text) ? type : "text"}
      className={isNumber || shape.format ? "short" : undefined}
      inputMode={isNumber ? "decimal" : undefined}
      autoComplete="off"
    />
  );
}

export function TemplateText(props: ControlProps & { size?: "full" }) {
  const { label, shape, path, value, onChange } = props;
  const { problems, readOnly, vocabulary } = useForm();
  const text = textOf(value);
  const isLong = shape.format || (isCode(shape.language) && shape.main);
  const faults = problemsUnder(problems, path).map(({ message, offset }) => {
    const from = unitsOf(text, offset ?? 0);
    const word = /^[$#]\{[^}\n]*\}?|^\S+/.exec(text.slice(from))?.[0] ?? "";
    return { message, from, to: typeof offset === "number" ? from + word.length : text.length };
  });
  return (
    <CodeEditor
      label={label}
      value={text}
      onChange={readOnly ? undefined : (next) => onChange(next || undefined)}
      language={shape.language ?? undefined}
      size={props.size ?? (isLong || /^(sql|json)$/.test(String(path.at(-1))) ? "block" : "single")}
      example={exampleOf(props)}
      faults={faults}
      vocabulary={vocabulary}
    />
  );
}

export function JsonText(props: ControlProps) {
  const [typed, setTyped] = useState<{ text: string; means: string }>();
  const isAsTyped = typed?.means === toJson(props.value ?? null);
  return (
    <TemplateText
      {...props}
      shape={{ language: "json", format: "lines" }}
      value={isAsTyped ? typed.text : writeJson(props.value)}
      onChange={(next) => {
        const value = readJson(textOf(next));
        setTyped({ text: textOf(next), means: toJson(value ?? null) });
        props.onChange(value);
      }}
    />
  );
}
