/** Lists what an action would be done to, does it to just those, and says what came of each. */
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { rewordDetail } from "../api/problems";
import { useAction } from "../api/queries";
import { pluralize } from "../format/text";
import { Checkbox } from "../ui/Checkbox";
import { Dialog } from "../ui/Dialog";
import { Pending } from "../ui/EmptyState";
import { Notice } from "../ui/Notice";
import { Tag } from "../ui/Tag";
import {
  describeOutcome,
  itemsToSend,
  type Outcome,
  type PreviewItem,
  summarizeOutcomes,
  toggled,
  type Verb,
} from "./items";
import "./bulk.css";

interface Props<Item> {
  verb: Verb;
  noun: string;
  /** The preview is read again only when this changes. */
  choice: object;
  preview: () => Promise<{ items: Item[] }>;
  act: (items: ReturnType<typeof itemsToSend>) => Promise<{ items: Outcome[] }>;
  describe: (item: Item) => ReactNode;
  onDone: () => void;
  onClose: () => void;
  /** The action's own words and fields. */
  children: ReactNode;
}

const TONES = { done: "good", unchanged: "plain", recorded: "warn", refused: "bad" } as const;

const Remark = ({ text }: { text?: string | null }) =>
  text ? <small className="muted">{rewordDetail(text)}.</small> : null;

export function BulkDialog<Item extends PreviewItem>(props: Props<Item>) {
  const { verb, noun, describe, onClose } = props;
  const { data, error } = useQuery({
    queryKey: ["preview", props.choice],
    queryFn: props.preview,
    staleTime: "static",
    gcTime: 0,
  });
  const [deselected, setDeselected] = useState<ReadonlySet<string>>(new Set());
  const change = useAction(props.act, { inline: true, onDone: props.onDone });
  const items = data?.items ?? [];
  const sent = itemsToSend(items, deselected);
  const title = `${verb} ${noun}s`;

  if (change.data) {
    const outcomes = change.data.items.toSorted((a, b) => +!!b.reason - +!!a.reason);
    const byId = new Map(items.map((item) => [item.id, item]));
    const hasFailures = outcomes.some(
      ({ outcome }) => outcome === "refused" || outcome === "recorded",
    );
    return (
      <Dialog key="outcomes" title={title} wide onClose={onClose}>
        <Notice tone={hasFailures ? "warn" : "good"}>
          {summarizeOutcomes(verb, noun, outcomes)}
        </Notice>
        <ul className="bulk" aria-label="Outcomes" tabIndex={0}>
          {outcomes.map(({ id, outcome, reason }) => (
            <li key={id}>
              <span className="row">
                <Tag tone={TONES[outcome]}>{describeOutcome(verb, outcome)}</Tag>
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
    label: `${verb} ${pluralize(sent.length, noun)}`,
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
              <Checkbox
                checked={!deselected.has(item.id)}
                onChange={() => setDeselected(toggled(deselected, item.id))}
              >
                {describe(item)}
              </Checkbox>
              <Remark text={item.note} />
            </li>
          ))}
        </ul>
      )}
      {!!leftOut?.length && (
        <>
          <strong>Left out: {pluralize(leftOut.length, noun)}</strong>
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
