/** The whole definition as YAML, with each problem in its place. */
import { useMemo, useState } from "react";
import { capitalize } from "../../format/text";
import { CodeEditor } from "../code/CodeEditor";
import { useForm } from "../forms/context";
import type { Mistake } from "../model/shapes";
import { parsedYamlOf, yamlOf } from "../model/work";
import type { EditorState } from "../state/useEditor";

export function YamlView({
  editor,
  revealed,
}: {
  editor: EditorState;
  revealed?: { problem?: Mistake };
}) {
  const { work, shown, fault, problems, readOnly } = editor;
  const { vocabulary } = useForm();
  const placed = ({ path, offset, message }: Mistake) => ({
    ...parsedYamlOf(shown).placeOf(path ?? [], offset ?? undefined),
    message: capitalize(message),
  });
  const faults = fault ? [fault] : problems.filter(({ path }) => path).map(placed);
  const [reveal, setReveal] = useState<{ from: number; revealed: object }>();
  if (revealed && revealed !== reveal?.revealed) {
    setReveal({ from: (fault ?? placed(revealed.problem ?? { message: "" })).from, revealed });
  }
  const [first] = faults;
  const line = useMemo(
    () => yamlOf(shown).slice(0, first?.from).split("\n").length,
    [shown, first?.from],
  );
  return (
    <>
      <CodeEditor
        label="YAML"
        size="full"
        language="yaml"
        value={yamlOf(work)}
        onChange={readOnly ? undefined : editor.type}
        faults={faults}
        reveal={reveal}
        vocabulary={vocabulary}
      />
      <p className="status" role="status">
        {first ? (
          <span className="problem">
            Line {line}: {first.message}
          </span>
        ) : (
          "The same definition as in the forms. Comments are not stored with it."
        )}
      </p>
    </>
  );
}
