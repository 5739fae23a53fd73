/** Finds a snapshot's files, and tells how each is shown. */

export const LARGEST_SHOWN = 2_000_000;

const LANGUAGES = new Map([
  ["py", "python"],
  ["sh", "bash"],
  ["yml", "yaml"],
]);

/** Those whose path has every word of the search, in upper or lower case. */
export function searchFiles<File extends { path: string }>(files: File[], search: string): File[] {
  const words = search.toLowerCase().split(/\s+/);
  return files.filter(({ path }) => words.every((word) => path.toLowerCase().includes(word)));
}

export function languageOf(path: string): string {
  const ending = path.slice(path.lastIndexOf(".") + 1).toLowerCase();
  return LANGUAGES.get(ending) ?? ending;
}

/** Null unless it is text in UTF-8. */
export function decodeText(bytes: ArrayBuffer): string | null {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    return text.includes("\0") ? null : text;
  } catch {
    return null;
  }
}
