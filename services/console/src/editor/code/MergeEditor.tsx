/** Two texts side by side. The right one can be edited, and take over changes from the left. */
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { MergeView } from "@codemirror/merge";
import { EditorState } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { useEffectEvent, useLayoutEffect, useRef } from "react";
import { grammarOf } from "./languages";
import { shadowRootOf, THEME } from "./theme";

interface Props {
  theirs: string;
  mine: string;
  onChange: (mine: string) => void;
}

const side = (label: string) => [
  THEME,
  grammarOf("yaml"),
  lineNumbers(),
  EditorView.lineWrapping,
  EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
];

export function MergeEditor({ theirs, mine, onChange }: Props) {
  const host = useRef<HTMLDivElement>(null);
  const changed = useEffectEvent(onChange);
  useLayoutEffect(() => {
    if (!host.current) return;
    const root = shadowRootOf(host.current);
    const editing = [
      history(),
      keymap.of([...defaultKeymap, ...historyKeymap]),
      EditorView.updateListener.of(
        ({ docChanged, state }) => docChanged && changed(state.doc.toString()),
      ),
    ];
    const view = new MergeView({
      parent: root,
      root,
      a: { doc: theirs, extensions: [side("Theirs"), EditorState.readOnly.of(true)] },
      b: { doc: mine, extensions: [side("Mine"), editing] },
      revertControls: "a-to-b",
      collapseUnchanged: { margin: 4 },
    });
    return () => view.destroy();
  }, [theirs, mine]);
  return <div ref={host} className="merge" data-typing />;
}
