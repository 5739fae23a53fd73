/** Reads the answer of a `compare` route: a definition's unified diff, then one for each file. */

export interface DiffLine {
  /** A `file` names the lines after it, or says how one changed whose lines are not shown. */
  kind: "file" | "hunk" | "added" | "removed" | "same";
  text: string;
}

const HUNK = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/;

/** Lines are counted, since a removed SQL comment looks just like the start of a file. */
export function diffLines(diff: string): DiffLine[] {
  const found: DiffLine[] = [];
  const lines = diff.replace(/\n$/, "").split("\n");
  let [old, next] = [0, 0];
  for (let index = 0; index < lines.length; index++) {
    const [text = "", following = ""] = [lines[index], lines[index + 1]];
    const hunk = HUNK.exec(text);
    if (text.startsWith("\\ ")) found.push({ kind: "hunk", text });
    else if (old > 0 || next > 0) {
      const kind = text[0] === "+" ? "added" : text[0] === "-" ? "removed" : "same";
      if (kind !== "added") old--;
      if (kind !== "removed") next--;
      found.push({ kind, text });
    } else if (hunk) {
      [old, next] = [Number(hunk[1] ?? 1), Number(hunk[2] ?? 1)];
      found.push({ kind: "hunk", text });
    } else if (text.startsWith("--- ") && following.startsWith("+++ ")) {
      const name = fileName(text.slice(4), following.slice(4));
      if (name) found.push({ kind: "file", text: name });
      index++;
    } else found.push({ kind: "file", text });
  }
  return found;
}

/** A file's side is `VERSION/PATH`, and the definition's only `VERSION`. */
function fileName(before: string, after: string): string {
  const pathOf = (side: string) => side.split("/").slice(1).join("/");
  if (before === "/dev/null") return `${pathOf(after)} is added`;
  return after === "/dev/null" ? `${pathOf(before)} is removed` : pathOf(after);
}
