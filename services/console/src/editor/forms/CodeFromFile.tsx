import { Lock } from "lucide-react";
import type { ReactNode } from "react";
import { FormContext, useForm } from "./context";

export function ReadOnly({ children }: { children: ReactNode }) {
  return <FormContext value={{ ...useForm(), readOnly: true }}>{children}</FormContext>;
}

/** Says which file a text was read from. */
export const FileName = ({ file }: { file: string }) => (
  <span className="row file-name">
    <Lock />
    <code>{file}</code>
  </span>
);

export const FILE_HINT = "It is read-only here. Change the file, and run `headrace apply`.";
