/** The keys of one object: those that matter or are set, and the rest behind a fold. */
import { ChevronRight, Plus, X } from "lucide-react";
import { useId, useState } from "react";
import { Button } from "../../ui/Button";
import { keyFromFile, PROJECT_KEYS } from "../model/applied";
import { applies, defaultFields, labelOf, longForm, type Shape, shapeOfKey } from "../model/shapes";
import { type Fields, isTrue, put, textOf, type Value } from "../model/value";
import type { EditorState } from "../state/useEditor";
import { FILE_HINT, FileName, ReadOnly } from "./CodeFromFile";
import { type ControlProps, problemsUnder, useForm } from "./context";
import { FieldNotes } from "./FieldNotes";

interface Props extends Pick<ControlProps, "shape" | "path" | "value"> {
  onChange: (value: Fields) => void;
  /** Keys that the page shows elsewhere. */
  without?: readonly string[];
  /** Keys to put before the others. */
  first?: readonly string[];
}

const LAST = ["columns", "checks", "after", "description"];
/** With one of these keys set, those others have no use. */
const REPLACES: Record<string, string[]> = {
  path: ["use", "call", "with"],
  call: ["script", "use"],
};

export function FieldGroup({ shape, path, value, onChange, without = [], first = [] }: Props) {
  const { problems, readOnly } = useForm();
  const [unfolded, setUnfolded] = useState(false);
  const [seen, setSeen] = useState<string[]>([]);
  const own = longForm(shape, value);
  // Only `apply` can read a file, so forms offer no `path` for code.
  const hasCode = shape.title === "Script" || shape.properties?.use;
  const applied = [
    ...(hasCode ? ["path"] : []),
    ...(path.length ? [] : PROJECT_KEYS.filter((key) => shapeOfKey(shape, key))),
  ];
  const fromFile = hasCode && keyFromFile(own);
  const replaced = [...own.keys()].flatMap((key) =>
    Object.hasOwn(REPLACES, key) ? REPLACES[key] : [],
  );
  const isOffered = (key: string) =>
    !replaced.includes(key) && applies(shapeOfKey(shape, key) ?? {}, own);
  const isDue = (key: string) =>
    (key === "with" && own.has("call")) ||
    (own.get(key) ?? null) !== null ||
    problemsUnder(problems, [...path, key]).length > 0;
  function rank(key: string): number {
    if (key === "name") return 0;
    if (key === "with" && own.has("call")) return rank("call");
    if (LAST.includes(key)) return 5 + LAST.indexOf(key);
    if (!shapeOfKey(shape, key)?.main) return 9;
    return (first.includes(key) ? 1 : 3) + (shape.required?.includes(key) ? 0 : 1);
  }
  const keys = [...new Set([...Object.keys(shape.properties ?? {}), ...own.keys()])]
    .filter(
      (key) => !without.includes(key) && !applied.includes(key) && (own.has(key) || isOffered(key)),
    )
    .sort((one, other) => rank(one) - rank(other));
  // A field stays where it is while it is being filled in or emptied.
  const due = keys.filter((key) => !seen.includes(key) && isDue(key));
  if (due.length && !unfolded) setSeen([...seen, ...due]);
  const isAbove = (key: string) => shapeOfKey(shape, key)?.main || seen.includes(key);
  const folded = readOnly ? [] : keys.filter((key) => !isAbove(key));

  function change(key: string, next: Value | undefined) {
    const changed = put(own, [key], next);
    const isLeftOver = (each: string) => {
      const part = shapeOfKey(shape, each);
      return part?.only_with?.[key] && !applies(part, changed);
    };
    onChange(new Map([...changed].filter(([each]) => !isLeftOver(each))));
  }

  const entry = (key: string) => (
    <LabelledField
      key={key}
      label={labelOf(key)}
      shape={inContext(shapeOfKey(shape, key), key, own)}
      path={[...path, key]}
      value={own.get(key) ?? undefined}
      onChange={(next) => change(key, next)}
      file={key === fromFile ? textOf(own.get("path")) : undefined}
    />
  );
  return (
    <div className="keys">
      <FieldNotes path={path} />
      {applied.map((key) => (
        <FieldNotes key={key} path={[...path, key]} />
      ))}
      {keys.filter(isAbove).map(entry)}
      {folded.length > 0 && (
        <button
          type="button"
          className="fold"
          aria-expanded={unfolded}
          onClick={() => setUnfolded(!unfolded)}
        >
          <ChevronRight />
          <span>More options</span>
          {!unfolded && (
            <span className="clip" aria-hidden>
              {folded.map(labelOf).join(", ")}
            </span>
          )}
        </button>
      )}
      {unfolded && folded.map(entry)}
    </div>
  );
}

/** The definition's own keys. Its name cannot change once it is stored. */
export function DefinitionFields({
  editor,
  shape = editor.shape,
  without = [],
  first,
}: { editor: EditorState } & Partial<Pick<Props, "shape" | "without" | "first">>) {
  return (
    <FieldGroup
      shape={shape}
      path={[]}
      value={editor.value}
      without={["kind", ...without, ...(editor.stored ? ["name"] : [])]}
      first={first}
      onChange={(next) => editor.change(() => next)}
    />
  );
}

/** What the keys beside it say about a key. */
export function inContext(shape: Shape | undefined, key: string, siblings: Fields): Shape {
  if (key === "value" && isTrue(siblings.get("masked"))) return { ...shape, secret: true };
  if (shape?.format !== "code") return shape ?? { title: "Unknown" };
  return { ...shape, language: textOf(siblings.get("language")) as Shape["language"] };
}

/** Do its parts show their own problems? */
const hasParts = (shape: Shape) =>
  Boolean(shape.properties || shape.additionalProperties || shape.items?.properties);

/** One key: its label, its control and its notes. `file` is where its text was read from. */
function LabelledField({ file, ...props }: ControlProps & { file?: string }) {
  const { label, shape, path, value, onChange } = props;
  const { readOnly, Control } = useForm();
  const id = useId();
  const isCheckbox = shape.type === "boolean" && typeof shape.default === "boolean";
  const isOptional = (shape.properties && !shape.main) || shape.title === "Unknown";
  const isAbsent = isOptional && value === undefined;
  const control = !isAbsent && shape.title !== "Unknown" && <Control {...props} id={id} />;
  return (
    <div className="field entry" data-key={path.at(-1)}>
      <div className="row">
        {isCheckbox && control}
        <label htmlFor={id}>{label}</label>
        {file && <FileName file={file} />}
        {isOptional && !readOnly && (
          <Button
            kind="quiet"
            className="small"
            icon={isAbsent ? Plus : X}
            label={`${isAbsent ? "Add" : "Remove"} ${label.toLowerCase()}`}
            onClick={() => onChange(isAbsent ? defaultFields(shape) : undefined)}
          />
        )}
      </div>
      {file ? <ReadOnly>{control}</ReadOnly> : !isCheckbox && control}
      <FieldNotes
        id={`${id}-notes`}
        path={control && shape.properties ? undefined : path}
        deep={!hasParts(shape)}
        hint={file ? FILE_HINT : shape.description}
      />
    </div>
  );
}
