import { useRef } from "react";

const NARROWEST = 48;
const WIDEST = 4000;
const STEPS: Record<string, number> = { ArrowLeft: -40, ArrowRight: 40 };

interface Props {
  column: string;
  width: number;
  /** The width at which all of its values are seen. */
  fitting: () => number;
  onWidth: (width: number) => void;
}

/** Sets a column's width: by dragging, with the arrow keys, or to fit with a double click. */
export function ColumnResizer({ column, width, fitting, onWidth }: Props) {
  const left = useRef(0);
  const set = (wanted: number) => onWidth(Math.min(Math.max(wanted, NARROWEST), WIDEST));
  return (
    <hr
      tabIndex={0}
      title="Drag to widen, or double-click to fit"
      aria-label={`Width of ${column}`}
      aria-orientation="vertical"
      aria-valuenow={Math.round(width)}
      aria-valuemin={NARROWEST}
      aria-valuemax={WIDEST}
      onPointerDown={({ currentTarget, pointerId, clientX }) => {
        currentTarget.setPointerCapture(pointerId);
        left.current = clientX - width;
      }}
      onPointerMove={({ currentTarget, pointerId, clientX }) => {
        if (currentTarget.hasPointerCapture(pointerId)) set(clientX - left.current);
      }}
      onDoubleClick={() => set(fitting())}
      onKeyDown={(event) => {
        const step = STEPS[event.key];
        if (!step) return;
        event.preventDefault();
        set(width + step);
      }}
    />
  );
}
