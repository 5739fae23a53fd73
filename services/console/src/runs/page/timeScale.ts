/** The timeline's axis. It shortens times in which nothing went on, such as the night before a rerun. */

const LONGEST_GAP = 0.05; // of the busy time

/** From the spans in which something went on, a function that places a time between 0 and 1. */
export function timeScale(spans: [number, number][]): (time: number) => number {
  const busy: [number, number][] = [];
  for (const [from, to] of spans.toSorted(([a], [b]) => a - b)) {
    const last = busy.at(-1);
    if (last && from <= last[1]) last[1] = Math.max(last[1], to);
    else busy.push([from, Math.max(from, to)]);
  }
  const gap = busy.reduce((sum, [from, to]) => sum + to - from, 0) * LONGEST_GAP;
  let length = 0;
  const pieces = busy.map(([from, to], index) => {
    const place = length + Math.min(from - (busy[index - 1]?.[1] ?? from), gap);
    length = place + to - from;
    return { from, to, place };
  });
  return (time) => {
    const piece = pieces.findLast(({ from }) => from <= time);
    return piece && length ? (piece.place + Math.min(time, piece.to) - piece.from) / length : 0;
  };
}
