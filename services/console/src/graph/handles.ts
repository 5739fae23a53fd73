import { type Node, Position } from "@xyflow/react";

/** Stated, so that no node has to be drawn and measured before its edges can be. */
export function handlesOf({ width, height }: { width: number; height: number }): Node["handles"] {
  const box = { y: height / 2 - 4, width: 8, height: 8 };
  return [
    { type: "target", position: Position.Left, x: -4, ...box },
    { type: "source", position: Position.Right, x: width - 4, ...box },
  ];
}
