/** How the values of a result are written and ordered. */
import { displayText } from "../format/text";

/** With lists and objects laid out on lines. */
export const wholeText = (value: unknown) =>
  typeof value === "string" ? value : JSON.stringify(value, null, 2);

/** As a person counts them: an emoji is two of JavaScript's. */
export const charactersIn = (text: string) =>
  text.length - (text.match(/[\udc00-\udfff]/g)?.length ?? 0);

/** The pixels that a cell needs for a text. Chinese letters and the like take two places. */
export const widthFor = (text: string) =>
  Math.ceil((text.length + (text.match(/[\u2e80-\ud7ff\uff00-\uff60]/g)?.length ?? 0)) * 7.4) + 24;

const NUMERIC =
  /^(u?(tiny|small|medium|big|huge)?int(eger|\d+)?|long|short|numeric|number|decimal|float\d*|double|real)\b/i;
export const isNumeric = (type: string) => NUMERIC.test(type);

const collator = new Intl.Collator("en");

function byNumber(a: string, b: string): number {
  // Decimals and big integers come as text, and may differ only beyond a double's precision.
  const whole = (text: string) => text.split(".")[0]?.length ?? 0;
  const byDigits = () => whole(a) - whole(b) || collator.compare(a, b);
  return Number(a) - Number(b) || byDigits() * (a.startsWith("-") ? -1 : 1);
}

/** Nulls come last in either direction. */
export function sortRows(rows: unknown[][], column: number, type: string, direction: 1 | -1) {
  const compare = isNumeric(type) ? byNumber : collator.compare;
  return rows.toSorted(({ [column]: a }, { [column]: b }) => {
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return direction * compare(displayText(a), displayText(b));
  });
}
