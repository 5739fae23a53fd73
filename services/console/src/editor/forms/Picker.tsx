/** Names: one, or several. Each is picked from what exists, or typed, as it may be a template. */
import { X } from "lucide-react";
import { type KeyboardEvent, type MouseEvent, useId, useState } from "react";
import { Link } from "wouter";
import { useNames, useTableIds } from "../../api/lookups";
import { searchTimeZones } from "../model/timeZones";
import { listOf, textOf, type Value } from "../model/value";
import { type Choice, type ControlProps, useForm, useInput } from "./context";
import { exampleOf } from "./TextControls";
import { useLiveText } from "./useLiveText";

const MOST_SHOWN = 50;
const OF_THE_PAGE = ["Job", "Column", "LoadedColumn", "AwaitedJob", "TableName"];

export function Picker(props: ControlProps) {
  const change = (text: string) => props.onChange(text || undefined);
  return (
    <Combobox
      {...props}
      text={textOf(props.value)}
      onType={change}
      onPick={change}
      example={exampleOf(props)}
    />
  );
}

export function Chips(props: ControlProps) {
  const { label, shape, value, onChange } = props;
  const { readOnly } = useForm();
  const namesIn = (list?: Value) => [
    ...new Set(list === undefined ? ((shape.default ?? []) as string[]) : listOf(list).map(textOf)),
  ];
  // What is being typed is the last of the names already, though it is not yet shown as a chip.
  const typing = useLiveText(value, onChange, (from, text) =>
    text.trim() && !namesIn(from).includes(text.trim()) ? [...namesIn(from), text.trim()] : from,
  );
  const names = namesIn(typing.from);
  function add(name: string) {
    if (name !== typing.text) typing.type(name);
    typing.end();
  }
  function remove({ currentTarget }: MouseEvent, name: string) {
    const kept = namesIn(value).filter((each) => each !== name);
    onChange(kept.length ? kept : undefined);
    // The button goes, and the focus would fall to the page.
    currentTarget.closest(".chips")?.querySelector("input")?.focus();
  }
  return (
    <div className="chips">
      {names.map((name) => (
        <span key={name} className="chip">
          <span className="clip">{name}</span>
          {!readOnly && (
            <button
              type="button"
              aria-label={`Remove ${name} from ${label.toLowerCase()}`}
              onClick={(event) => remove(event, name)}
            >
              <X />
            </button>
          )}
        </span>
      ))}
      <Combobox
        {...props}
        shape={shape.items ?? {}}
        text={typing.text ?? ""}
        onType={typing.type}
        onPick={add}
        taken={names}
        example={readOnly ? "" : "Add…"}
      />
    </div>
  );
}

interface Props extends Omit<ControlProps, "value" | "onChange"> {
  text: string;
  example: string;
  onType: (text: string) => void;
  onPick: (name: string) => void;
  taken?: string[];
}

export function Combobox({ text, example, onType, onPick, taken, ...props }: Props) {
  const kind = props.shape.names ?? "";
  const { choices, editor } = useForm();
  const list = useId();
  // Until something is typed, it offers every name.
  const [search, setSearch] = useState<string>();
  const [highlighted, setHighlighted] = useState(-1);
  const isTable = kind === "TableId";
  const tables = useTableIds(search, isTable && search !== undefined);
  const isStored = kind !== "" && !isTable && !OF_THE_PAGE.includes(kind);
  const stored = useNames(kind, search, isStored && search !== undefined);
  const isZone = props.shape.format === "time-zone";
  // A folder or a pattern is meant as it is typed, and its files may be elsewhere or still to come.
  const isPattern = props.shape.language === "pattern";
  // A table that no job writes yet may be the start of another's id.
  const isWholeId = isTable && text.includes("/");
  const all: readonly Choice[] = choices?.[kind] ?? (isTable ? tables : stored);
  function like(text: string): readonly Choice[] {
    if (isZone) return searchTimeZones(editor.schema.time_zones, text, MOST_SHOWN);
    return all
      .filter(
        ({ name }) => name.toLowerCase().includes(text.toLowerCase()) && !taken?.includes(name),
      )
      .slice(0, MOST_SHOWN);
  }
  const found = search === undefined ? [] : like(search);

  function offer(next?: string) {
    setSearch(next);
    setHighlighted(-1);
  }
  function pick(name: string) {
    onPick(name);
    offer();
  }
  function onKeyDown(event: KeyboardEvent) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      setSearch(search ?? "");
      setHighlighted(Math.max(0, Math.min(highlighted + step, found.length - 1)));
    } else if (event.key === "Enter" && !event.ctrlKey && !event.metaKey) {
      const only =
        search && !isPattern && !isWholeId && (found[0]?.isExact || found.length === 1)
          ? found[0]
          : undefined;
      pick((found[highlighted] ?? only)?.name ?? text);
    } else if (event.key === "Escape" && found.length) offer();
    else return;
    event.preventDefault();
  }

  const page = kind === "File" ? "/files" : `/new-${kind.toLowerCase()}`;
  return (
    <div className="combobox">
      <input
        {...useInput(props)}
        role="combobox"
        aria-expanded={found.length > 0}
        aria-controls={list}
        aria-activedescendant={found[highlighted] && `${list}-${highlighted}`}
        autoComplete="off"
        spellCheck={false}
        placeholder={example}
        value={text}
        onChange={({ target }) => {
          onType(target.value);
          offer(target.value);
        }}
        onFocus={() => text || offer("")}
        onClick={() => offer(search ?? "")}
        onBlur={() => (taken ? pick(text) : offer())}
        onKeyDown={onKeyDown}
      />
      <div
        className="options"
        hidden={!found.length}
        id={list}
        role="listbox"
        tabIndex={-1}
        aria-label={`Choices for ${props.label}`}
        onMouseDown={(event) => event.preventDefault()}
      >
        {found.map(({ name, description }, index) => (
          <button
            key={name}
            id={`${list}-${index}`}
            type="button"
            role="option"
            tabIndex={-1}
            aria-selected={index === highlighted}
            ref={
              index === highlighted
                ? (option) => void option?.scrollIntoView({ block: "nearest" })
                : undefined
            }
            onClick={() => pick(name)}
          >
            {name} <span className="muted clip">{description}</span>
          </button>
        ))}
      </div>
      {isStored && !isPattern && search === "" && !all.length && (
        <p className="options">
          There is no {kind.toLowerCase()} yet.{" "}
          <Link href={page} onMouseDown={(event) => event.preventDefault()}>
            Add one
          </Link>
          ; your work here is kept.
        </p>
      )}
    </div>
  );
}
