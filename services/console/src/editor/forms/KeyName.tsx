/** The name of one key of a mapping. What refers to a parameter follows its name. */
import { useEffect, useMemo } from "react";
import { useNeedsPrefix } from "../../api/lookups";
import { useList } from "../../api/queries";
import { fileReferringTo, type RenameContext, withParameterRenamed } from "../model/rename";
import { at, type Fields, fieldsOf, listOf, withKeyRenamed } from "../model/value";
import { useForm } from "./context";
import { useNameInput } from "./useLiveText";

interface Props {
  label: string;
  name: string;
  /** Its place among the keys, which stays while its name changes. */
  index: number;
  all: Fields;
  onChange: (all: Fields) => void;
}

const PARAMETER = /^[\p{L}\p{M}\p{N}_.-]{1,64}$/u;

const keyAt = (all: Fields, index: number) => [...all.keys()][index] ?? "";
const taken = (all: Fields, index: number, name: string) =>
  all.has(name) && keyAt(all, index) !== name ? `The name ${name} is taken` : undefined;

export function KeyName({ label, name, index, all, onChange }: Props) {
  const input = useNameInput({
    name,
    value: all,
    onChange,
    renamed: (from, next) => withKeyRenamed(from, keyAt(from, index), next),
    refusal: (from, next) => (next ? taken(from, index, next) : "It needs a name"),
  });
  return <Input label={label} {...input} />;
}

export function ParameterName({ label, name, index }: Props) {
  const { schema, kind, value, change } = useForm().editor;
  const context = useRenameContext(value);
  const input = useNameInput({
    name,
    value,
    onChange: (next) => change(() => next),
    renamed(from, next) {
      const old = keyAt(fieldsOf(from.get("params")), index);
      return old === next ? from : withParameterRenamed(schema, kind, from, [old, next], context);
    },
    refusal(from, next) {
      if (!PARAMETER.test(next)) return "A name has 1 to 64 letters, digits, dots, - and _";
      const all = fieldsOf(from.get("params"));
      const renaming = { of: "parameter", old: keyAt(all, index), name: next } as const;
      const file = fileReferringTo(from, { ...renaming, needsPrefix: context.needsPrefix });
      return file
        ? `The file ${file} refers to this parameter by its name`
        : taken(all, index, next);
    },
  });
  return <Input label={label} {...input} />;
}

function Input({
  label,
  attributes,
  refused,
}: { label: string } & ReturnType<typeof useNameInput>) {
  return (
    <div className="key-name">
      <input {...attributes} className="mono" aria-label={label} disabled={useForm().readOnly} />
      {refused && <p className="notes problem">{refused}</p>}
    </div>
  );
}

function useRenameContext(definition: Fields): RenameContext {
  const needsPrefix = useNeedsPrefix();
  const enabled = listOf(definition.get("jobs")).some((job) => at(job, "use"));
  const { items, more } = useList("/scripts", { query: { limit: 1000 } }, { enabled });
  useEffect(() => more?.(), [more]);
  const scripts = useMemo(
    () => new Map(items?.map(({ name, params }) => [name, Object.keys(params ?? {})])),
    [items],
  );
  return { needsPrefix, scripts };
}
