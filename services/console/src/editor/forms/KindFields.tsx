/** An object's keys. If it may be of several kinds, a choice of those, and only that kind's keys. */
import { type ComponentProps, useId } from "react";
import { capitalize } from "../../format/text";
import { keepingKind, kindOf, shapeOfKind, withKind } from "../model/ends";
import { useForm } from "./context";
import { FieldGroup } from "./FieldGroup";

export function KindFields(props: ComponentProps<typeof FieldGroup>) {
  const { shape, value, onChange } = props;
  const { readOnly } = useForm();
  const id = useId();
  const kind = kindOf(shape, value);
  if (!kind) return <FieldGroup {...props} />;
  function choose(name: string) {
    const chosen = shape.ends?.find((each) => each.name === name);
    if (chosen) onChange(withKind(shape, value, chosen));
  }
  return (
    <div className="keys">
      <div className="field entry">
        <div className="row">
          <label htmlFor={id}>Kind</label>
        </div>
        <select
          id={id}
          disabled={readOnly}
          value={kind.name}
          onChange={({ target }) => choose(target.value)}
        >
          {shape.ends?.toReversed().map(({ name, title }) => (
            <option key={name} value={name}>
              {capitalize(title)}
            </option>
          ))}
        </select>
      </div>
      <FieldGroup
        {...props}
        key={kind.name}
        shape={shapeOfKind(shape, kind, value)}
        onChange={(next) => onChange(keepingKind(kind, next))}
      />
    </div>
  );
}
