/**
 * Redacts the secrets in unsaved work, before it is stored in the browser. Each leaves a mark in its
 * place, which is a problem until it is typed over. So no value ever comes back as another.
 */

import { mapTexts, type Place, type Schema } from "../model/shapes";
import { at, type Fields, fieldsOf, isTrue, NO_FIELDS, type Path, toJson } from "../model/value";
import { parsedYamlOf, type Work, withYaml } from "../model/work";

/** A secret that does not exist, so the server would refuse it too. */
export const REDACTED = `\${secret.TYPE_IT_AGAIN}`;

const ONLY_REFERENCES = /^((bearer|basic) +|[\w+.-]+:\/\/)?(\$\{[^{}]+\}[/:@]?)*$/i;
/** Unlike `key` or `page_token`, such a name means a secret wherever it stands. */
const PASSWORD = /(passw(or)?d|passphrase|secret|api[-_.]?key|(access|api|auth)[-_.]?token)$/i;
/** The server stores a value in these as a secret, if its name is one of `secret_keys`. */
const SETTINGS = ["headers", "options", "conf"];
const AZURE_KEY = /^fs\.azure\.(account\.(key|oauth2\.client\.secret)|sas\.fixed\.token)\./;
const CODE = ["bash", "python", "sql", "prql"];
const LOGIN = /(:\/\/[^\s/:@]*:(?!(?:\d+|\$\{[^}]*\})[/?#])|jdbc:oracle:\w+:[^\s/@]*\/)(\S+)(?=@)/g;
const TOKEN_AS_USER = /(:\/\/)([\w-]{16,})(?=(?::\S*)?@)/g;
const OPTION = /([?&;]\s*([\w.-]+)\s*=)(\$?\{[^}]*\}|[^\s&;"']+)/g;
const LINE = /^([ \t-]*["']?([\w.-]+)["']?:)(.*(?:\n(?![ \t-]*[\w.-]+:)[ \t]+[^\s#].*)*)/gm;

export const holdsNoSecret = (text: string) => ONLY_REFERENCES.test(text);

/** The places that must be typed again. */
export function findRedacted(schema: Schema, kind: string, value: Fields) {
  const found: { path: Path; name: string; offset: number; message: string }[] = [];
  mapTexts(schema, kind, value, (text, place) => {
    const start = text.indexOf(REDACTED);
    const message = `Type “${nameOf(place)}” again: the browser keeps no secrets`;
    if (start >= 0)
      found.push({
        path: place.path,
        name: nameOf(place),
        offset: [...text.slice(0, start)].length,
        message,
      });
    return text;
  });
  return found;
}

const nameOf = ({ path }: Place) =>
  String(path.findLast((step, n) => typeof step === "string" && (step !== "value" || !n)));
const isJobParameter = (path: Path) => path[0] === "jobs" && path[2] === "params";

/**
 * `credentials` are the paths that the server has named: it knows what other kinds mask. What
 * `stored` holds is no secret, since every viewer reads it.
 */
export function redactSecrets(
  schema: Schema,
  kind: string,
  work: Work,
  credentials: readonly Path[] = [],
  stored: Fields = NO_FIELDS,
): { work: Work; dropped: boolean } {
  const secretKey = new RegExp(schema.secret_keys, "i");
  const masked = new Set(credentials.filter(isJobParameter).map((path) => path[3]));
  const redacted = (text: string) => (holdsNoSecret(text) ? text : REDACTED);

  function knownOf(...values: Fields[]) {
    const pairs = new Set<string>();
    for (const value of values) {
      mapTexts(schema, kind, value, (text, place) => {
        pairs.add(`${nameOf(place)}: ${text}`).add(`${place.path.at(-1)}: ${text}`);
        return text;
      });
    }
    return { pairs, text: values.map(toJson).join() };
  }
  const known = knownOf(stored);

  function redactUrls(text: string, harmless: string, isRequirement = false) {
    const options = kind === "Connection" || isRequirement ? secretKey : PASSWORD;
    const hide = (all: string, start: string, secret: string) =>
      harmless.includes(all) ? all : start + redacted(secret);
    return (isRequirement ? text.replace(TOKEN_AS_USER, hide) : text)
      .replace(LOGIN, hide)
      .replace(OPTION, (all, start, key, value) =>
        options.test(key) ? hide(all, start, value) : all,
      );
  }

  function isSecret(root: Fields, text: string, place: Place) {
    const { shape, path, siblings } = place;
    const name = nameOf(place);
    if (shape?.secret || (path.at(-1) === "value" && isTrue(siblings.get("masked")))) return true;
    if (isJobParameter(path) && (masked.has(name) || isTrue(at(root, "params", name, "masked"))))
      return true;
    if (shape?.names || /^(true|false)$/.test(text)) return false;
    const isSetting = !shape || SETTINGS.includes(String(path.at(-2)));
    return PASSWORD.test(name) || (isSetting && (secretKey.test(name) || AZURE_KEY.test(name)));
  }

  function clean(root: Fields, changes: [Path, string][] = []): Fields {
    return mapTexts(schema, kind, root, (text, place) => {
      const { language = "", format } = place.shape ?? {};
      const isCode = format === "code" || CODE.includes(language ?? "");
      if (isCode || known.pairs.has(`${nameOf(place)}: ${text}`)) return text;
      const left = isSecret(root, text, place)
        ? redacted(text)
        : redactUrls(text, known.text, language === "requirement");
      if (left !== text) changes.push([place.path, left]);
      return left;
    });
  }

  /** Nothing, if a secret has no place of its own in the text, as may be with an alias. */
  function cleanYaml(yaml: string): string | undefined {
    const reading = parsedYamlOf(work.typed ? work : withYaml(work, yaml));
    const changes: [Path, string][] = [];
    const read = clean(fieldsOf(reading.value), changes);
    const spans = changes.flatMap(([path, left]) => {
      const span = reading.spanOf(path);
      return span ? [{ ...span, left }] : [];
    });
    let text = yaml;
    for (const { from, to, left } of spans.sort((a, b) => b.from - a.from)) {
      const end = text[to - 1] === "\n" ? "\n" : "";
      text = text.slice(0, from) + JSON.stringify(left) + end + text.slice(to);
    }
    if (reading.fault) return byLines(text, read);
    if (spans.length === changes.length) return text;
    const rest = fieldsOf(parsedYamlOf(withYaml(work, text)).value);
    return clean(rest) === rest ? text : undefined;
  }

  /** A broken text may not have been read as it was meant. */
  function byLines(yaml: string, read: Fields): string {
    const lastGood = clean(work.value);
    const [harmless, { pairs }] = [knownOf(stored, lastGood).text, knownOf(stored, lastGood, read)];
    const hasMasked = /masked:/.test(yaml);
    return redactUrls(yaml, harmless).replace(LINE, (all, start, key, rest: string) => {
      const value = rest.trim().replace(/^(["'])(.*)\1$/, "$2");
      const isSuspect =
        secretKey.test(key) ||
        (hasMasked && key === "value") ||
        schema.kinds[kind]?.properties?.[key]?.secret;
      // One that opens a mapping was judged by its parts, unless it cannot have been read.
      const isKnown =
        holdsNoSecret(value) ||
        pairs.has(`${key}: ${value}`) ||
        harmless.includes(`${key}: ${value}`) ||
        (value.startsWith("{") && at(read, "params", key) !== undefined);
      return isSuspect && !isKnown ? `${start} "${REDACTED}"` : all;
    });
  }

  const yaml = work.yaml && cleanYaml(work.yaml);
  const isTyped = work.typed && yaml !== undefined;
  const source = work.typed && !isTyped ? fieldsOf(parsedYamlOf(work).value) : work.value;
  const value = clean(source);
  return {
    work: { value, yaml, typed: isTyped },
    dropped: isTyped ? yaml !== work.yaml : value !== source,
  };
}
