/** How code looks. The colours are the console's, so it follows the theme by itself. */
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import {
  Decoration,
  EditorView,
  MatchDecorator,
  ViewPlugin,
  type ViewUpdate,
} from "@codemirror/view";
import { tags } from "@lezer/highlight";

const border = "1px solid var(--border)";
const wash = (tone: string, share = 22) =>
  `color-mix(in srgb, var(--${tone}) ${share}%, transparent)`;

const theme = EditorView.theme({
  "&": { color: "var(--text)", fontSize: "12px", flex: "1", minHeight: "0", minWidth: "0" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": {
    fontFamily: "var(--mono)",
    lineHeight: "20px",
    flex: "1",
    scrollbarWidth: "thin",
  },
  "&, .cm-scroller": { borderRadius: "inherit" },
  ".cm-collapsedLines::before, .cm-collapsedLines::after": { display: "none" },
  ".cm-content": { caretColor: "var(--text)", padding: "4px 0" },
  ".cm-line": { padding: "0 9px" },
  ".cm-placeholder": { color: "var(--muted)" },
  ".cm-gutters": { background: "var(--sunken)", color: "var(--muted)", borderRight: border },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "30px", padding: "0 7px" },
  ".cm-reference, .cm-reference *": { color: "var(--accent)" },
  ".cm-reference": { background: "var(--accent-soft)", borderRadius: "3px" },
  ".cm-lintRange.cm-lintRange-error": {
    backgroundImage: "none",
    textDecoration: "underline wavy var(--bad-solid)",
    textDecorationSkipInk: "none",
    textUnderlineOffset: "3px",
  },
  ".cm-tooltip": {
    background: "var(--raised)",
    border,
    borderRadius: "var(--radius)",
    boxShadow: "var(--shadow)",
    overflow: "hidden",
  },
  ".cm-diagnostic": { font: "12px/1.5 var(--sans)", maxWidth: "440px", padding: "6px 10px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: "var(--mono)", maxHeight: "220px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "4px 9px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]": {
    background: "var(--accent-soft)",
    color: "var(--text)",
  },
  ".cm-completionDetail": { color: "var(--muted)", font: "12px var(--sans)", marginLeft: "12px" },
  ".cm-completionMatchedText": { color: "var(--accent)", textDecoration: "none" },
  ".cm-panels": { background: "var(--sunken)", color: "var(--text)", borderColor: "var(--border)" },
  ".cm-textfield, .cm-button": {
    background: "var(--surface)",
    border,
    color: "inherit",
    fontSize: "12px",
  },
  ".cm-searchMatch": { background: wash("warn-solid", 35) },
  "&.cm-merge-a .cm-changedLine": { background: "var(--bad-soft)" },
  "&.cm-merge-b .cm-changedLine": { background: "var(--good-soft)" },
  "&.cm-editor .cm-collapsedLines": { background: "var(--hover)", color: "var(--muted)" },
});

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.definition(tags.propertyName)], color: "var(--violet)" },
  { tag: [tags.string, tags.special(tags.string)], color: "var(--good)" },
  { tag: [tags.number, tags.bool, tags.null, tags.atom], color: "var(--warn)" },
  {
    tag: [tags.function(tags.variableName), tags.standard(tags.name), tags.typeName],
    color: "var(--accent)",
  },
  { tag: [tags.comment, tags.meta], color: "var(--muted)" },
]);

const matcher = new MatchDecorator({
  regexp: /(?<!\$)\$\{[^{}]*\}|#\{(?:[^{}]|\{[^{}]*\})*\}/g,
  decoration: Decoration.mark({ class: "cm-reference" }),
});
const references = ViewPlugin.define(
  (view) => ({
    found: matcher.createDeco(view),
    update(update: ViewUpdate) {
      this.found = matcher.updateDeco(update, this.found);
    },
  }),
  { decorations: (plugin) => plugin.found },
);

// Left to itself, Chrome gives text typed over a selection that selection's colour, by a style
// attribute which the content security policy refuses.
const plainTyping = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { state } = view;
    if (inputType !== "insertText" || !data || state.selection.main.empty || state.readOnly)
      return false;
    view.dispatch(state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    return true;
  },
});

export const THEME = [theme, syntaxHighlighting(colours), references, plainTyping];

/** In a shadow root CodeMirror adopts its styles; elsewhere it needs a style element, which the
 * content security policy refuses. */
export const shadowRootOf = (host: HTMLElement) =>
  host.shadowRoot ?? host.attachShadow({ mode: "open" });
