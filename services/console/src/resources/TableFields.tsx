/** A declared table's form. It offers the tables of its connection, and that table's columns. */
import { useGet } from "../api/queries";
import { useDebouncedValue } from "../api/useDebouncedQuery";
import { FormContext, useForm } from "../editor/forms/context";
import { DefinitionFields } from "../editor/forms/FieldGroup";
import { offering } from "../editor/model/shapes";
import { textOf } from "../editor/model/value";
import type { EditorState } from "../editor/state/useEditor";
import { TableLink } from "../lineage/links";

export function TableFields({ editor }: { editor: EditorState }) {
  const form = useForm();
  const connection = useDebouncedValue(textOf(editor.value.get("connection")));
  const name = useDebouncedValue(textOf(editor.value.get("table")));
  const { data: tables } = useGet(
    "/tables",
    { query: { search: `${connection}/ ${name}`, limit: 50 } },
    { enabled: Boolean(connection) },
  );
  const { data: table } = useGet(
    "/table",
    { query: { id: `${connection}/${name}` } },
    { enabled: Boolean(connection && name) },
  );
  const choices = {
    TableName:
      tables?.items.filter((each) => each.connection === connection && !each.pattern) ?? [],
    Column: table?.columns.map(({ name, type }) => ({ name, description: type })) ?? [],
  };
  return (
    <FormContext value={{ ...form, choices }}>
      <DefinitionFields editor={editor} shape={offering(editor.shape, "table", "TableName")} />
      {table && (
        <p className="muted">
          Its updates, results and lineage: <TableLink id={table.id} />
        </p>
      )}
    </FormContext>
  );
}
