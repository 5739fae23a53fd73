import { Children, type ReactNode, useState } from "react";
import type { Tone } from "../ui/Notice";
import { Tag } from "../ui/Tag";

const SHOWN = 7;

interface Props {
  title: string;
  total?: number;
  tone?: Tone;
  /** What it says while it has no rows. */
  none: ReactNode;
  children: ReactNode;
}

/** A card of rows, of which the first few are shown. */
export function HomeCard({ title, total, tone, none, children }: Props) {
  const [whole, setWhole] = useState(false);
  const rows = Children.toArray(children);
  return (
    <section className="card section" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {!!total && <Tag tone={tone}>{total.toLocaleString("en")}</Tag>}
      </header>
      {whole ? rows : rows.slice(0, SHOWN)}
      {!rows.length && <p className="muted">{none}</p>}
      {rows.length > SHOWN && (
        <button type="button" className="muted" onClick={() => setWhole(!whole)}>
          {whole ? "Show fewer" : `Show ${rows.length - SHOWN} more`}
        </button>
      )}
    </section>
  );
}
