/** Lists what an action would be done to, does it to just those, and says what came of each. */
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { inWords } from "../api/problems";
import { useAction } from "../api/queries";
import { Dialog } from "../ui/Dialog";
import { Pending } from "../ui/Empty";
import { Notice } from "../ui/Notice";
import { Tick } from "../ui/Tick";
import { counted } from "../ui/words";
import {
  type Outcome,
  outcomeInWords,
  type Previewed,
  tally,
  toggled,
  toSend,
  type Verb,
} from "./choice";
import "./bulk.css";

interface Props<Item> {
  verb: Verb;
  noun: string;
  /** The preview is read again only when this changes. */
  choice: object;
  preview: () => Promise<{ items: Item[] }>;
  act: (items: ReturnType<typeof toSend>) => Promise<{ items: Outcome[] }>;
  describe: (item: Item) => ReactNode;
  onDone: () => void;
  onClose: () => void;
  /** The action's own words and fields. */
  children: ReactNode;
}

const TONES = { done: "good", unchanged: "plain", recorded: "warn", refused: "bad" } as const;

const Remark = ({ text }: { text?: string | null }) =>
  text ? <small className="muted">{inWords(text)}.</small> : null;

export function BulkDialog<Item extends Previewed>(props: Props<Item>) {
  const { verb, noun, describe, onClose } = props;
  const { data, error } = useQuery({
    queryKey: ["preview", props.choice],
    queryFn: props.preview,
    staleTime: "static",
    gcTime: 0,
  });
  const [unticked, setUnticked] = useState<ReadonlySet<string>>(new Set());
  const change = useAction(props.act, { inline: true, onDone: props.onDone });
  const items = data?.items ?? [];
  const sent = toSend(items, unticked);
  const title = `${verb} ${noun}s`;

  if (change.data) {
    const outcomes = change.data.items.toSorted((a, b) => +!!b.reason - +!!a.reason);
    const byId = new Map(items.map((item) => [item.id, item]));
    const amiss = outcomes.some(({ outcome }) => outcome === "refused" || outcome === "recorded");
    return (
      <Dialog key="outcomes" title={title} wide onClose={onClose}>
        <Notice tone={amiss ? "warn" : "good"}>{tally(verb, noun, outcomes)}</Notice>
        <ul className="bulk" aria-label="Outcomes" tabIndex={0}>
          {outcomes.map(({ id, outcome, reason }) => (
            <li key={id}>
              <span className="row">
                <span className="tag" data-tone={TONES[outcome]}>
                  {outcomeInWords(verb, outcome)}
                </span>
                {describe(byId.get(id) as Item)}
              </span>
              <Remark text={reason} />
            </li>
          ))}
        </ul>
      </Dialog>
    );
  }

  const [chosen, leftOut] = [false, true].map((is) => items.filter((i) => !!i.left_out === is));
  const submit = {
    label: `${verb} ${counted(sent.length, noun)}`,
    run: () => change.mutate(sent),
    busy: change.isPending,
    disabled: !sent.length,
    danger: verb === "Stop" || verb === "Cancel",
  };
  return (
    <Dialog title={title} wide submit={submit} error={change.error} onClose={onClose}>
      <fieldset className="bulk-settings stack" disabled={change.isPending}>
        {props.children}
      </fieldset>
      {!data && <Pending error={error} />}
      {data && !chosen?.length && (
        <Notice>
          There is no {noun} to {verb.toLowerCase()} among these.
        </Notice>
      )}
      {!!chosen?.length && (
        <ul className="bulk" aria-label={`To ${verb.toLowerCase()}`}>
          {chosen.map((item) => (
            <li key={item.id}>
              <Tick
                checked={!unticked.has(item.id)}
                onChange={() => setUnticked(toggled(unticked, item.id))}
              >
                {describe(item)}
              </Tick>
              <Remark text={item.note} />
            </li>
          ))}
        </ul>
      )}
      {!!leftOut?.length && (
        <>
          <strong>Left out: {counted(leftOut.length, noun)}</strong>
          <ul className="bulk" aria-label="Left out" tabIndex={0}>
            {leftOut.map((item) => (
              <li key={item.id}>
                {describe(item)}
                <Remark text={item.left_out} />
              </li>
            ))}
          </ul>
        </>
      )}
    </Dialog>
  );
}
