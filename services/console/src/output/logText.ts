/** A log's text as the lines that a terminal would show. */

// Colours and cursor moves; links and titles; the choice of a character set, as `tput` writes it.
// biome-ignore lint/suspicious/noControlCharactersInRegex: they all begin with ESC
const ESCAPES = /\x1b(\[[0-9;:?]*[A-Za-z]|\][^\x07\x1b]*(\x07|\x1b\\)|[()][0-9A-Z])/g;
const LONGEST_LINE = 10_000;

const withoutEscapes = (line: string) => (line.includes("\x1b") ? line.replace(ESCAPES, "") : line);

/** The last line is the one still being written, and may be empty. */
export function appendText(lines: string[], text: string): string[] {
  return lines.slice(0, -1).concat(((lines.at(-1) ?? "") + text).split("\n"));
}

/** A progress bar writes over itself, so of its states only the last is kept. */
export function visibleText(line: string): string {
  const last = withoutEscapes(line).split("\r").findLast(Boolean) ?? "";
  const cut = last.length > LONGEST_LINE ? " … [the download has the rest of this line]" : "";
  return last.slice(0, LONGEST_LINE) + cut;
}

/** The indexes of the lines that hold a text, in any case and any colours. Without one, of all. */
export function linesWith(lines: string[], text: string): number[] {
  const [found, needle] = [[] as number[], text.toLowerCase()];
  lines.forEach((line, index) => {
    const isWritten = line !== "" || index < lines.length - 1;
    if (needle ? withoutEscapes(line).toLowerCase().includes(needle) : isWritten) found.push(index);
  });
  return found;
}

/** The index of the line that the api put where text was first left out. */
export const firstGap = (lines: string[]) =>
  lines.findIndex((line) => line.endsWith(" bytes left out]"));
