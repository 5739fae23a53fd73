/** The days of a monthly schedule: by their numbers, or such as the last Friday. */
import { Plus, X } from "lucide-react";
import { Button } from "../../ui/Button";
import { listOf, textOf, unquoted } from "../model/value";
import { type ControlProps, useForm } from "./context";
import { Toggles } from "./Toggles";

const DAYS: Record<string, string> = {
  mon: "Monday",
  tue: "Tuesday",
  wed: "Wednesday",
  thu: "Thursday",
  fri: "Friday",
  sat: "Saturday",
  sun: "Sunday",
  weekday: "weekday (Mon to Fri)",
};

const isNamed = (day: string) => day.includes(" ");

export function MonthDays(props: ControlProps) {
  const { shape, value, onChange } = props;
  const { readOnly } = useForm();
  const [all, chosen] = [(shape.items?.enum ?? []).map(String), listOf(value).map(textOf)];
  const [numbered, named] = [chosen.filter((day) => !isNamed(day)), chosen.filter(isNamed)];
  const keep = (days: string[]) => onChange(days.length ? days.map(unquoted) : undefined);
  const choices = (part: number) => all.filter(isNamed).map((day) => day.split(" ")[part] ?? "");
  const unused = ["last fri", ...all.filter(isNamed)].find((day) => !named.includes(day));
  return (
    <div className="items">
      <Toggles
        {...props}
        shape={{ items: { enum: all.filter((day) => !isNamed(day)) } }}
        value={numbered}
        onChange={(next) => keep([...listOf(next).map(textOf), ...named])}
      />
      {named.map((day, index) => {
        const [words, place] = [day.split(" "), index + 1];
        const select = (part: number, label: string) => (
          <select
            aria-label={`${label} ${place}`}
            disabled={readOnly}
            value={words[part]}
            onChange={({ target }) =>
              keep([...numbered, ...named.with(index, words.with(part, target.value).join(" "))])
            }
          >
            {[...new Set([...choices(part), words[part] ?? ""])].map((choice) => (
              <option key={choice} value={choice}>
                {DAYS[choice] ?? choice}
              </option>
            ))}
          </select>
        );
        return (
          <div key={place} className="row wrap">
            The {select(0, "Which")} {select(1, "Weekday")}
            {!readOnly && (
              <Button
                kind="quiet"
                icon={X}
                label={`Remove weekday ${place}`}
                onClick={() => keep([...numbered, ...named.toSpliced(index, 1)])}
              />
            )}
          </div>
        );
      })}
      {!readOnly && unused && (
        <Button className="small" icon={Plus} onClick={() => keep([...chosen, unused])}>
          Add a weekday
        </Button>
      )}
    </div>
  );
}
