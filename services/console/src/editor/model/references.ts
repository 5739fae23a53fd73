/** Renames a job or a parameter in one template, in each way that a reference can be spelt. */

export interface Renaming {
  of: "job" | "parameter";
  old: string;
  name: string;
  /** The workspace takes only `${dlf.name}` for a parameter. */
  needsPrefix?: boolean;
  /** It is the workspace's own, which `Env.get` reads. */
  isShared?: boolean;
}

const STRING = String.raw`"\\\\""|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`;
const BRACED = String.raw`\$?\$\{[^{}'"#]*\}`;
const WORD = String.raw`[\p{L}_][\p{L}\p{M}\p{N}_]*`;
const INSIDE = String.raw`${STRING}|\$\{[^{}'"#]*\}|[^{}'"\\\[\]]`;
const INDEXED = String.raw`(?:${INSIDE}|\[(?:${INSIDE}|\[(?:${INSIDE})*\])*\])*`;
const REFERENCE = new RegExp(
  String.raw`#\{(?:${INSIDE}|[\[\]])*\}|#\[\[${INDEXED}\]\]|${BRACED}`,
  "gsu",
);
const TOKEN = new RegExp(
  String.raw`(?<call>\b(?<holder>Job|Env)\s*\.\s*(?<method>get\w*)\s*\(\s*)(?<argument>${STRING})(?=\s*\))` +
    String.raw`|${STRING}|${BRACED}|\$\[[^\]]*\]|\.\s*${WORD}|${WORD}(?:\s*\()?`,
  "gsu",
);
const IS_WORD = new RegExp(`^${WORD}$`, "u");
const RESERVED =
  /^(true|false|null|div|mod|lt|gt|le|ge|eq|ne|and|or|not|empty|Job|Env|Event|Loop|Page|Response|(Date|JSON|String)Util)$/;
/** In a script, `#{…}` without one of these is the script's own text. */
const OF_THE_LANGUAGE =
  /\$\{|(?<![\w.])((Job|Env|Event|Loop|Page|Response|(Date|JSON|String)Util)\s*\.|(now|add_day|add_month|date_to_str|date_(before|after)|if_then|concat|get_\w+_value)\s*\()/;

/** `language` is that of the field, or `arithmetic` for the value of a number parameter. */
export function withReferencesRenamed(text: string, language: string, renaming: Renaming): string {
  if (!text.includes(renaming.old)) return text;
  if (language === "arithmetic") return inExpression(text, renaming);
  const isScript = language === "bash" || language === "python";
  return text.replace(REFERENCE, (found, offset: number) => {
    if (found.startsWith("#")) {
      return isScript && !OF_THE_LANGUAGE.test(found) ? found : inExpression(found, renaming);
    }
    // `$${` is an escape, unless its first dollar ends the tag of a dollar quote.
    const tag = language === "bash" ? /\$$/ : /\$\w*$/;
    const endsTag =
      (isScript || language.endsWith("sql")) &&
      tag.test(text.slice(Math.max(0, offset - 64), offset));
    return found.startsWith("$$") && endsTag
      ? `$${braced(found.slice(1), renaming)}`
      : braced(found, renaming);
  });
}

function braced(reference: string, { of, old, name, needsPrefix }: Renaming): string {
  const spellings =
    of === "job"
      ? ["jobs.%.output", "jobs.%.table", "qing.%.result_data"]
      : ["dlf.%", ...(needsPrefix ? [] : ["%"])];
  const spelt = (form: string, word: string) => `\${${form.replace("%", () => word)}}`;
  const form = spellings.find((each) => spelt(each, old) === reference);
  return form ? spelt(form, name) : reference;
}

function inExpression(source: string, renaming: Renaming): string {
  const { of, old, name, isShared } = renaming;
  const isBare = (word: string) => IS_WORD.test(word) && !RESERVED.test(word);
  const inText = (text: string) =>
    text.replace(new RegExp(BRACED, "g"), (each) => braced(each, renaming));
  return source.replace(TOKEN, (token, call, holder, method, argument) => {
    if (call) {
      const reads =
        of === "job"
          ? method.startsWith("getNode")
          : method === "getParam" || (holder === "Env" && isShared);
      const isIt = reads && argument.slice(1, -1) === old;
      return call + (isIt ? argument[0] + name + argument[0] : inText(argument));
    }
    if (of === "job" || token !== old || !isBare(old)) return inText(token);
    return isBare(name) ? name : `Job.getParam('${name}')`;
  });
}
