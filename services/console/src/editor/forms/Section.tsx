/** One key of a definition that has a part of the page to itself. */
import type { ReactNode } from "react";
import { shapeOfKey } from "../model/shapes";
import { isFields, put } from "../model/value";
import type { EditorState } from "../state/useEditor";
import { Control } from "./Control";
import { FieldNotes, Prose } from "./FieldNotes";

interface Props {
  editor: EditorState;
  name: string;
  title: string;
  /** What it is for, if the schema says too little. */
  children?: ReactNode;
}

export function Section({ editor, name, title, children }: Props) {
  const shape = shapeOfKey(editor.shape, name) ?? {};
  return (
    <section className="part" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <p className="muted">{children ?? <Prose text={shape.description} />}</p>
      </header>
      {!shape.properties && <FieldNotes path={[name]} />}
      <Control
        label={title}
        shape={shape}
        path={[name]}
        value={editor.value.get(name)}
        onChange={(next) =>
          editor.change((value) =>
            put(value, [name], isFields(next) && !next.size ? undefined : next),
          )
        }
      />
    </section>
  );
}
