import { useVirtualizer } from "@tanstack/react-virtual";
import { useRef } from "react";

/** Which of many rows to draw in the element `scroller`, and the height left above and below them. */
export function useVirtualRows(count: number, rowHeight: number, overscan: number) {
  const scroller = useRef<HTMLDivElement>(null);
  const view = useVirtualizer({
    count,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    overscan,
    useFlushSync: false,
  });
  const shown = view.getVirtualItems();
  const [above, below] = [shown[0]?.start ?? 0, view.getTotalSize() - (shown.at(-1)?.end ?? 0)];
  return { scroller, view, shown, above, below };
}
