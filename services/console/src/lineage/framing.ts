/** Pans and zooms a graph so that as much as can be read is in view. */

export type Place = { x: number; y: number };
type Size = { width: number; height: number };

const MARGIN = 56;
const LEAST_ZOOM = 0.7;

/** If the nodes do not all fit, the view is as near to `anchor` as leaves none of it empty. */
export function framing(places: Place[], anchor: Place, node: Size, room: Size, mostZoom: number) {
  function axis(at: keyof Place, size: keyof Size) {
    const starts = places.map((place) => place[at]);
    const [from, to] = [Math.min(...starts) - MARGIN, Math.max(...starts) + node[size] + MARGIN];
    function offset(zoom: number) {
      const half = Math.min(room[size] / zoom, to - from) / 2;
      const middle = Math.max(from + half, Math.min(anchor[at] + node[size] / 2, to - half));
      return room[size] / 2 - middle * zoom;
    }
    return { fits: room[size] / (to - from), offset };
  }
  const [x, y] = [axis("x", "width"), axis("y", "height")];
  const zoom = Math.max(LEAST_ZOOM, Math.min(x.fits, y.fits, mostZoom));
  return { x: x.offset(zoom), y: y.offset(zoom), zoom };
}
