/** Reads and writes YAML 1.2 as the server does, so that no value changes on the way. */

import {
  CST,
  Document,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  type Node,
  parseDocument,
  type ScalarTag,
  visit,
} from "yaml";
import { type Path, RawScalar, toJson, unquoted, type Value } from "./value";

type Span = { from: number; to: number };
export type YamlError = Span & { message: string };
export type ParsedYaml = {
  /** With a fault: as much as could be made out. */
  value: Value;
  fault?: YamlError;
  /** Where the value at a path is written. */
  spanOf(path: Path): Span | undefined;
  /** Where to show a problem: at a character of the value, else at the nearest key. */
  placeOf(path: Path, offset?: number): Span;
};

const NOTHING = /^(|~|null|Null|NULL)$/;
const MOST_ALIASES = 100_000;
const BARE: ScalarTag = {
  tag: "!bare",
  default: true,
  identify: (value) => value instanceof RawScalar,
  resolve: (text) => text,
  stringify: ({ value }) => (value as RawScalar).text,
};

const parsed = (text: string): Document =>
  parseDocument(text, { schema: "failsafe", merge: true, prettyErrors: false });

export function readYaml(text: string): ParsedYaml {
  const document = parsed(text);
  const [error] = document.errors;
  let fault = error ? { from: error.pos[0], to: error.pos[1], message: error.message } : undefined;
  if (fault && error?.code === "MULTIPLE_DOCS") fault.message = "Only one definition fits here";
  visit(document, {
    Scalar(key, node) {
      if (key === "key" || node.type !== "PLAIN" || node.tag?.endsWith(":str")) return;
      node.value = NOTHING.test(node.source ?? "") ? null : unquoted(node.source ?? "");
    },
  });
  let value: Value = null;
  try {
    const found = document.toJS({ mapAsMap: true, maxAliasCount: MOST_ALIASES });
    toJson(found); // it throws for an alias inside its own anchor
    value = found;
  } catch (cause) {
    fault ??= { from: 0, to: 0, message: `An alias cannot be read: ${(cause as Error).message}` };
  }
  return {
    value,
    fault: lostExpression(text) ?? fault,
    spanOf(path) {
      const node = document.getIn(path, true);
      return isNode(node) ? spanOfNode(node) : undefined;
    },
    placeOf: (path, offset) => placeOf(document, text, path, offset),
  };
}

/** The comments of `earlier` stay with their keys. */
export function writeYaml(value: Value, earlier?: string): string {
  const document = new Document(value, { customTags: [BARE], aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      // A block would lose a first line of nothing but spaces.
      if (typeof node.value === "string" && /^\s/.test(node.value)) node.type = "QUOTE_DOUBLE";
    },
    Seq(_, node) {
      const words = node.items.every((item) => isScalar(item) && isWord(item.value));
      node.flow = words && node.items.length <= 8;
    },
  });
  if (earlier?.includes("#")) {
    const old = parsed(earlier);
    [document.commentBefore, document.comment] = [old.commentBefore, old.comment];
    copyComments(old.contents, document.contents);
  }
  return document.toString({
    lineWidth: 0,
    blockQuote: "literal",
    doubleQuotedAsJSON: true,
    flowCollectionPadding: false,
  });
}

const isWord = (value: unknown) =>
  value instanceof RawScalar ||
  (typeof value === "string" && /^[\p{L}\p{N}_./-]{1,30}$/u.test(value));
const spanOfNode = (node: Node): Span => ({ from: node.range?.[0] ?? 0, to: node.range?.[1] ?? 0 });
const nameOf = (node: unknown) => (isMap(node) ? node.get("name") : undefined);

function copyComments(from: unknown, to: unknown) {
  if (!isNode(from) || !isNode(to)) return;
  [to.commentBefore, to.comment, to.spaceBefore] = [
    from.commentBefore,
    from.comment,
    from.spaceBefore,
  ];
  if (isMap(from) && isMap(to)) {
    const old = new Map(from.items.map((pair) => [String(pair.key), pair]));
    for (const pair of to.items) {
      copyComments(old.get(String(pair.key))?.key, pair.key);
      copyComments(old.get(String(pair.key))?.value, pair.value);
    }
  } else if (isSeq(from) && isSeq(to)) {
    const named = new Map(from.items.filter(nameOf).map((item) => [nameOf(item), item]));
    const inStep = from.items.length === to.items.length;
    for (const [index, item] of to.items.entries()) {
      copyComments(named.get(nameOf(item)) ?? (inStep && from.items[index]), item);
    }
  }
}

function lostExpression(text: string): YamlError | undefined {
  if (!/#(\{|\[\[)/.test(text)) return undefined;
  const marks: string[] = [CST.DOCUMENT, CST.FLOW_END, CST.SCALAR];
  let [from, before] = [0, ""];
  for (const token of new Lexer().lex(text)) {
    if (before !== CST.SCALAR && /^#(\{|\[\[)/.test(token)) {
      const message = "YAML would drop this expression as a comment. Put the value in quotes";
      return { from, to: from + token.length, message };
    }
    from += marks.includes(token) ? 0 : token.length;
    before = token;
  }
  return undefined;
}

function placeOf(document: Document, text: string, path: Path, offset?: number): Span {
  let node: unknown = document.contents;
  let place: Span = { from: 0, to: 0 };
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => String(key) === step) : undefined;
    node = isSeq(node) && typeof step === "number" ? node.items[step] : pair?.value;
    const shown = pair?.key ?? (isMap(node) ? node.items[0]?.key : node);
    if (!isNode(shown)) return place;
    place = spanOfNode(shown);
  }
  if (offset === undefined || !isScalar(node) || typeof node.value !== "string") return place;
  // Quoting and indentation move the text, so look for the word, as often as it occurs before.
  const start = unitsOf(node.value, offset);
  const word = /^\S{1,40}/.exec(node.value.slice(start))?.[0] ?? "";
  const { from, to } = spanOfNode(node);
  const before = node.value.slice(0, start).split(word).length;
  const parts = text.slice(from, to).split(word);
  if (!word || parts.length <= before) return { from, to };
  const found = from + parts.slice(0, before).join(word).length;
  return { from: found, to: found + word.length };
}

/** The server counts characters, and JavaScript UTF-16 units. */
export const unitsOf = (text: string, offset: number) => [...text].slice(0, offset).join("").length;
