/** The references and functions that a template can use, for completion. */

import { useNames, useNeedsPrefix, useWorkspaceSettings } from "../../api/lookups";
import { at, type Fields, fieldsOf, textOf } from "../model/value";
import type { Vocabulary } from "./completion";

/** `more` are references that hold only in one place: outputs of upstream jobs, a loop's item. */
export function useVocabulary(definition: Fields, more?: () => string[]): () => Vocabulary {
  const [settings, prefix] = [useWorkspaceSettings(), useNeedsPrefix() ? "dlf." : ""];
  const [secrets, functions] = [useNames("Secret"), useNames("Expression")];
  return () => {
    const own = fieldsOf(definition.get("params"));
    const shared = Object.keys(settings?.params ?? {}).filter((name) => !own.has(name));
    return {
      references: [
        ...[...own].map(([name, each]) => ({
          label: prefix + name,
          detail: textOf(at(each, "description")) || "parameter",
          boost: 2,
        })),
        ...(more?.() ?? []).map((name) => ({
          label: name === "item" ? prefix + name : name,
          boost: 1,
        })),
        ...shared.map((name) => ({ label: prefix + name, detail: "of the workspace" })),
        ...secrets.map(({ name }) => ({ label: `secret.${name}`, boost: -1 })),
      ],
      functions: functions.map(({ name, arguments: taken }) => ({
        label: name,
        detail: taken ? `(${taken.join(", ")})` : undefined,
        apply: taken ? `${name}(` : name,
        boost: name.startsWith("Job.") ? 1 : 0,
      })),
    };
  };
}
