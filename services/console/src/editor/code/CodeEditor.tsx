/** A code editor. It keeps no history of its own: undo belongs to the whole definition. */
import { acceptCompletion, autocompletion } from "@codemirror/autocomplete";
import { defaultKeymap, indentWithTab } from "@codemirror/commands";
import { setDiagnostics } from "@codemirror/lint";
import { diff } from "@codemirror/merge";
import { searchKeymap } from "@codemirror/search";
import { Compartment, EditorState, Transaction } from "@codemirror/state";
import { EditorView, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { useEffect, useEffectEvent, useLayoutEffect, useRef } from "react";
import { flushSync } from "react-dom";
import type { YamlError } from "../model/yaml";
import { complete, type Vocabulary } from "./completion";
import { grammarOf } from "./languages";
import { shadowRootOf, THEME } from "./theme";

interface Props {
  label: string;
  value: string;
  /** Without it, the text can only be read. */
  onChange?: (text: string) => void;
  language?: string;
  /** One line as in an input, a few that grow, or all the room that there is. */
  size: "single" | "block" | "full";
  example?: string;
  faults?: readonly YamlError[];
  /** A new object moves the cursor there. */
  reveal?: { from: number };
  vocabulary?: () => Vocabulary;
}

const SETTINGS = new Compartment();
// Ctrl+Enter is for running.
const KEYS = defaultKeymap.filter(({ key }) => key !== "Mod-Enter");
const ONE_LINE = keymap.of([{ key: "Enter", run: () => true }, ...KEYS]);
const LINES = [lineNumbers(), keymap.of([...KEYS, ...searchKeymap, indentWithTab])];

export function CodeEditor(props: Props) {
  const { label, value, language, size, example, faults, reveal } = props;
  const [readOnly, invalid] = [!props.onChange, Boolean(faults?.length)];
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView>(null);
  // At once, as for an input, so that a key that saves or runs sees the last character.
  const typed = useEffectEvent((text: string) => flushSync(() => props.onChange?.(text)));
  const words = useEffectEvent(() => props.vocabulary?.());
  const first = useEffectEvent(() => value);

  useLayoutEffect(() => {
    if (!host.current) return;
    const view = new EditorView({
      parent: shadowRootOf(host.current),
      doc: first(),
      extensions: [
        THEME,
        keymap.of([{ key: "Tab", run: acceptCompletion }]),
        SETTINGS.of([]),
        autocompletion({
          icons: false,
          override: [
            (context) => {
              const known = words();
              return known ? complete(context, known) : null;
            },
          ],
        }),
        EditorView.updateListener.of(({ docChanged, state, transactions }) => {
          const isOwn = !transactions.some((each) => each.annotation(Transaction.remote));
          if (docChanged && isOwn) typed(state.doc.toString());
        }),
      ],
    });
    editor.current = view;
    return () => view.destroy();
  }, []);

  useLayoutEffect(() => {
    const effects = SETTINGS.reconfigure([
      grammarOf(language),
      size === "single" ? ONE_LINE : LINES,
      size === "full" ? [] : EditorView.lineWrapping,
      example ? placeholder(example) : [],
      EditorState.readOnly.of(readOnly),
      EditorView.contentAttributes.of({
        "aria-label": label,
        "aria-invalid": `${invalid}`,
        tabindex: "0",
      }),
    ]);
    editor.current?.dispatch({ effects });
  }, [label, language, size, example, readOnly, invalid]);

  useLayoutEffect(() => {
    const view = editor.current;
    if (!view) return;
    const [old, next] = [view.state.doc.toString(), view.state.toText(value).toString()];
    if (old === next) return;
    const found = diff(old, next, { scanLimit: 500 });
    view.dispatch({
      changes: found.map((each) => ({
        from: each.fromA,
        to: each.toA,
        insert: next.slice(each.fromB, each.toB),
      })),
      selection: { anchor: found.at(-1)?.toB ?? 0 },
      scrollIntoView: view.hasFocus,
      annotations: Transaction.remote.of(true),
    });
  }, [value]);

  const marks = JSON.stringify(faults ?? []);
  useEffect(() => {
    const view = editor.current;
    const within = (place: number) => Math.min(place, view?.state.doc.length ?? 0);
    const found = (JSON.parse(marks) as YamlError[]).map(({ from, to, message }) => ({
      from: within(from),
      to: within(to),
      message,
      severity: "error" as const,
    }));
    view?.dispatch(setDiagnostics(view.state, found));
  }, [marks]);

  useEffect(() => {
    const view = editor.current;
    if (!view || !reveal) return;
    const anchor = Math.min(reveal.from, view.state.doc.length);
    view.dispatch({
      selection: { anchor },
      effects: EditorView.scrollIntoView(anchor, { y: "center" }),
    });
    view.focus();
  }, [reveal]);

  return <div ref={host} className={`code ${size}`} data-invalid={invalid} data-typing />;
}
