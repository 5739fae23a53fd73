/** Saves the work, and then runs an action that needs it saved. */
import { useAction } from "../../api/queries";
import { toast } from "../../browser/toast";
import { hasDrafts, type StoredDefinition } from "./definitionStore";
import type { EditorState } from "./useEditor";

/** If saving is refused, the page shows why and `then` does not happen. */
export function useSave<Input = void>(
  editor: EditorState,
  then?: (saved: StoredDefinition, input: Input) => unknown,
) {
  return useAction(async (input: Input) => {
    const saved = await editor.save();
    if (saved && then) await then(saved, input);
    else if (saved && editor.dirty) toast(hasDrafts(editor.kind) ? "Draft saved" : "Saved");
  });
}
