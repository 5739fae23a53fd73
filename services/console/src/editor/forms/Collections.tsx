/** Lists and mappings, whose items are added and removed. An item is known by its place. */
import { Plus, X } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "../../ui/Button";
import { defaultFields, labelOf, longForm, type Shape } from "../model/shapes";
import { type Fields, fieldsOf, freeName, listOf, put, type Value } from "../model/value";
import { type ControlProps, useForm } from "./context";
import { FieldGroup } from "./FieldGroup";
import { FieldNotes } from "./FieldNotes";
import { KeyName, ParameterName } from "./KeyName";
import { KindFields } from "./KindFields";
import { newSchedule, ScheduleFires } from "./ScheduleFires";

const nounOf = (shape: Shape, label: string) =>
  shape.title ? labelOf(shape.title).toLowerCase() : `to ${label.toLowerCase()}`;

/** The short form where it says the same, as people would write it. */
function shortened(shape: Shape, value: Fields): Value {
  const only = value.size === 1 ? value.get(shape.short_form ?? "") : undefined;
  return only ?? value;
}

function ItemList({
  noun,
  onAdd,
  children,
}: {
  noun: string;
  onAdd: () => void;
  children: ReactNode[];
}) {
  if (useForm().readOnly)
    return (
      <div className="items">
        {children.length ? children : <span className="muted">None</span>}
      </div>
    );
  return (
    <div className="items">
      {children}
      <Button
        className="small"
        icon={Plus}
        onClick={({ currentTarget: button }) => {
          onAdd();
          requestAnimationFrame(() => {
            const first =
              button.previousElementSibling?.querySelector<HTMLElement>("input, select");
            if (document.activeElement === button) first?.focus();
            if (first instanceof HTMLInputElement && document.activeElement === first)
              first.select();
          });
        }}
      >
        Add {noun}
      </Button>
    </div>
  );
}

function RemoveButton({ what, onClick }: { what: string; onClick: () => void }) {
  return useForm().readOnly ? null : (
    <Button kind="quiet" icon={X} label={`Remove ${what}`} onClick={onClick} />
  );
}

function itemsOf({ shape, path, value, onChange }: ControlProps) {
  const all = listOf(value);
  return {
    item: shape.items ?? {},
    add: (item: Value) => onChange([...all, item]),
    items: all.map((each, index) => ({
      place: index + 1,
      path: [...path, index],
      value: each,
      set: (next: Value) => onChange(all.with(index, next)),
      remove: () => onChange(all.length > 1 ? all.toSpliced(index, 1) : undefined),
    })),
  };
}

/** Objects, each with a form of its own. */
export function Cards(props: ControlProps) {
  const { item, items, add } = itemsOf(props);
  const [noun, isSchedule] = [nounOf(item, props.label), item.title === "Schedule"];
  return (
    <ItemList noun={noun} onAdd={() => add(isSchedule ? newSchedule() : defaultFields(item))}>
      {items.map(({ place, path, value, set, remove }) => (
        <fieldset key={place} className="item" aria-label={`${labelOf(noun)} ${place}`}>
          <KindFields shape={item} path={path} value={value} onChange={set} />
          {isSchedule && <ScheduleFires schedule={value} />}
          <RemoveButton what={`${noun} ${place}`} onClick={remove} />
        </fieldset>
      ))}
    </ItemList>
  );
}

/** Texts, or small objects as the columns of a table. */
export function Rows(props: ControlProps) {
  const { Control } = useForm();
  const { item, items, add } = itemsOf(props);
  const columns = Object.entries(item.properties ?? {});
  const head = columns.length > 0 && items.length > 0 && (
    <div key="head" className="cells heads" aria-hidden>
      {columns.map(([key]) => (
        <span key={key}>{labelOf(key)}</span>
      ))}
    </div>
  );
  const rows = items.map(({ place, path, value, set, remove }) => (
    <div key={place}>
      <div className="cells">
        {!columns.length && (
          <Control
            label={`${props.label} ${place}`}
            shape={item}
            path={path}
            value={value}
            onChange={(next) => set(next ?? "")}
          />
        )}
        {columns.map(([key, shape]) => (
          <Control
            key={key}
            label={`${labelOf(key)} ${place}`}
            shape={shape}
            path={[...path, key]}
            value={longForm(item, value).get(key)}
            onChange={(next) => set(shortened(item, put(longForm(item, value), [key], next)))}
          />
        ))}
        <RemoveButton what={`${props.label.toLowerCase()} ${place}`} onClick={remove} />
      </div>
      {columns.length > 0 && <FieldNotes path={path} deep />}
    </div>
  ));
  return (
    <ItemList
      noun={nounOf(item, props.label)}
      onAdd={() => add(columns.length ? defaultFields(item) : "")}
    >
      {head ? [head, ...rows] : rows}
    </ItemList>
  );
}

export function Mapping({ label, shape, path, value, onChange }: ControlProps) {
  const { Control } = useForm();
  const [all, item] = [fieldsOf(value), shape.additionalProperties ?? {}];
  const title = item.title ?? label;
  const Name = String(path) === "params" ? ParameterName : KeyName;
  const add = () =>
    onChange(
      put(all, [freeName("name", all.keys(), "_")], item.properties ? defaultFields(item) : ""),
    );
  return (
    <ItemList noun={nounOf(item, label)} onAdd={add}>
      {[...all].map(([key, each], index) => {
        const place = index + 1;
        const own = { shape: item, path: [...path, key], value: each };
        const name = (
          <Name label={`${title} ${place} name`} name={key} {...{ index, all, onChange }} />
        );
        const remove = (
          <RemoveButton
            what={key}
            onClick={() => onChange(all.size > 1 ? put(all, [key], undefined) : undefined)}
          />
        );
        return item.properties ? (
          <fieldset key={place} className="item named" aria-label={`${title} ${place}`}>
            <div className="field entry">
              <span className="row">Name</span>
              {name}
            </div>
            <FieldGroup
              {...own}
              onChange={(next) => onChange(put(all, [key], shortened(item, next)))}
            />
            {remove}
          </fieldset>
        ) : (
          <div key={place}>
            <div className="cells">
              {name}
              <Control
                {...own}
                label={`${title} ${place} value`}
                onChange={(next) => onChange(put(all, [key], next ?? ""))}
              />
              {remove}
            </div>
            <FieldNotes path={own.path} deep />
          </div>
        );
      })}
    </ItemList>
  );
}
