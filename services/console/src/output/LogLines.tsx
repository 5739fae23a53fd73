/** Scrolls through lines, drawing only those in view. It keeps to the end until the user scrolls up. */
import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDownToLine } from "lucide-react";
import { type ReactNode, useCallback, useLayoutEffect, useRef, useState } from "react";
import { Button } from "../ui/Button";

interface Props {
  count: number;
  /** The line to open at, in place of the end. */
  start?: number;
  children: (index: number) => ReactNode;
}

const sizeOf = (log: HTMLElement) => `${log.clientWidth} ${log.clientHeight} ${log.scrollHeight}`;

export function LogLines({ count, start, children }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const last = useRef({ top: 0, size: "" });
  const [following, setFollowing] = useState(start === undefined);
  const view = useVirtualizer({
    count,
    getScrollElement: () => scroller.current,
    estimateSize: () => 19,
    overscan: 20,
    useFlushSync: false,
  });
  // Its corrections, when lines wrap anew, would pass for the user's scrolling.
  view.shouldAdjustScrollPositionOnItemSizeChange = following ? () => false : undefined;
  const height = view.getTotalSize();
  const toEnd = useCallback(() => {
    const log = scroller.current;
    if (!log) return;
    log.scrollTop = log.scrollHeight;
    last.current = { top: log.scrollTop, size: sizeOf(log) };
  }, []);
  useLayoutEffect(() => {
    if (!following || !height || !scroller.current) return;
    toEnd();
    const observer = new ResizeObserver(toEnd);
    observer.observe(scroller.current);
    return () => observer.disconnect();
  }, [following, height, toEnd]);
  useLayoutEffect(() => {
    if (start !== undefined) view.scrollToIndex(start, { align: "center" });
  }, [start, view]);
  function scrolled(log: HTMLElement) {
    const [top, size] = [log.scrollTop, sizeOf(log)];
    const atEnd = log.scrollHeight - top - log.clientHeight < 20;
    const wentUp = top < last.current.top && size === last.current.size;
    if (atEnd || wentUp) setFollowing(atEnd);
    last.current = { top, size };
  }
  return (
    <>
      <div
        className="log mono"
        ref={scroller}
        role="log"
        aria-label="Log"
        aria-live="off"
        tabIndex={0}
        onScroll={(event) => scrolled(event.currentTarget)}
      >
        <div style={{ height }}>
          {view.getVirtualItems().map(({ index, start: top }) => (
            <div
              key={index}
              className="line"
              ref={view.measureElement}
              data-index={index}
              style={{ top }}
            >
              {children(index)}
            </div>
          ))}
        </div>
      </div>
      {!following && (
        <Button className="to-end" icon={ArrowDownToLine} onClick={() => setFollowing(true)}>
          To the end
        </Button>
      )}
    </>
  );
}
