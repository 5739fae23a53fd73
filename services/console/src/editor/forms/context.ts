/** What every control of a form is given. */
import { type ComponentType, createContext, use } from "react";
import type { Vocabulary } from "../code/completion";
import type { Mistake, Shape } from "../model/shapes";
import { type Path, startsWith, type Value } from "../model/value";
import type { EditorState } from "../state/useEditor";

export interface Choice {
  name: string;
  description?: string | null;
  /** What was typed names it, so Enter picks it although there are others. */
  isExact?: boolean;
}

export interface Form {
  /** The whole definition, for a control whose change reaches beyond its own value. */
  editor: Pick<EditorState, "schema" | "kind" | "value" | "stored" | "change">;
  /** Controls nest, so they get this one from here: to import it would make a cycle. */
  Control: ComponentType<ControlProps>;
  readOnly: boolean;
  problems: readonly Mistake[];
  vocabulary: () => Vocabulary;
  /** The names that only the page knows, by kind: jobs to wait for, a source's columns. */
  choices?: Record<string, readonly Choice[]>;
  /** The workflow's. */
  timezone?: string;
}

export interface ControlProps {
  label: string;
  shape: Shape;
  path: Path;
  value: Value | undefined;
  /** `undefined` leaves the key out. */
  onChange: (value: Value | undefined) => void;
  /** Of the label's input. Its hint and problems have this id with `-notes`. */
  id?: string;
}

export const FormContext = createContext<Form | null>(null);

export function useForm(): Form {
  const form = use(FormContext);
  if (!form) throw new Error("this control belongs inside a form");
  return form;
}

export const problemsUnder = (problems: readonly Mistake[], path: Path) =>
  problems.filter((each) => each.path && startsWith(each.path, path));

/** The attributes that tie an input to its label, its notes and its state. */
export function useInput({ id, label, path }: Pick<ControlProps, "id" | "label" | "path">) {
  const { problems, readOnly } = useForm();
  return {
    id,
    "aria-label": label,
    "aria-describedby": id && `${id}-notes`,
    "aria-invalid": problemsUnder(problems, path).length > 0,
    disabled: readOnly,
  };
}
