/** What stands under a field: its problems, and its meaning. */
import { capitalize } from "../../format/text";
import type { Path } from "../model/value";
import { problemsUnder, useForm } from "./context";

/** Text from the schema, whose backticks mark code. Its links into the manual become words. */
export function Prose({ text }: { text?: string | null }) {
  const unlinked = (text ?? "").replace(/\[([^\]]+)\]\([^)]*\.md[^)]*\)/g, "$1");
  const parts = [...unlinked.matchAll(/`([^`]*)`|[^`]+/g)];
  return parts.map((part) => (part[1] ? <code key={part.index}>{part[1]}</code> : part[0]));
}

interface Props {
  id?: string;
  path?: Path;
  /** Otherwise the problems of its parts are left to them. */
  deep?: boolean;
  hint?: string | null;
}

export function FieldNotes({ id, path, deep, hint }: Props) {
  const { problems } = useForm();
  const found = path
    ? problemsUnder(problems, path).filter((each) => deep || each.path?.length === path.length)
    : [];
  return (
    <div id={id} className="notes">
      {[...new Set(found.map(({ message }) => message))].map((message) => (
        <p key={message} className="problem">
          {capitalize(message)}
        </p>
      ))}
      {hint && (
        <p>
          <Prose text={hint} />
        </p>
      )}
    </div>
  );
}
