import type { ComponentProps } from "react";
import type { Tone } from "./Notice";

export function Tag({ tone, ...rest }: ComponentProps<"span"> & { tone?: Tone }) {
  return <span className="tag" data-tone={tone} {...rest} />;
}

export const DraftTag = () => <Tag tone="busy">Draft</Tag>;
