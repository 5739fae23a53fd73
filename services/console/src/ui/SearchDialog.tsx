/** A dialog to choose one of many by typing. The caller says which of them match. */
import { type KeyboardEvent, type ReactNode, useState } from "react";
import { Modal } from "./Dialog";

interface Choice {
  /** An element's id, so without spaces. */
  id: string;
  content: ReactNode;
  run: () => void;
}

interface Props {
  label: string;
  placeholder: string;
  typed: string;
  onType: (text: string) => void;
  choices: Choice[];
  onClose: () => void;
}

export function SearchDialog({ label, placeholder, typed, onType, choices, onClose }: Props) {
  const [highlighted, setHighlighted] = useState("");
  const at = Math.max(
    choices.findIndex(({ id }) => id === highlighted),
    0,
  );
  function choose(choice?: Choice) {
    if (!choice) return;
    onClose();
    choice.run();
  }
  function onKeyDown(event: KeyboardEvent) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.nativeEvent.isComposing || (!step && event.key !== "Enter")) return;
    event.preventDefault();
    if (!step) return choose(choices[at]);
    const next = choices.at((at + step) % choices.length)?.id ?? "";
    setHighlighted(next);
    document.getElementById(next)?.scrollIntoView({ block: "nearest" });
  }
  return (
    <Modal className="palette" aria-label={label} closedby="any" onClose={onClose}>
      <input
        role="combobox"
        aria-label={label}
        aria-expanded={choices.length > 0}
        aria-controls="choices"
        aria-activedescendant={choices[at]?.id}
        placeholder={placeholder}
        value={typed}
        onChange={(event) => {
          onType(event.target.value);
          setHighlighted("");
        }}
        onKeyDown={onKeyDown}
      />
      <div id="choices" role="listbox" aria-label="Choices" hidden={!choices.length}>
        {choices.map((choice, index) => (
          <button
            key={choice.id}
            id={choice.id}
            type="button"
            role="option"
            tabIndex={-1}
            aria-selected={index === at}
            onPointerMove={() => setHighlighted(choice.id)}
            onClick={() => choose(choice)}
          >
            {choice.content}
          </button>
        ))}
      </div>
      {!choices.length && <p className="muted padded">Nothing has that name.</p>}
    </Modal>
  );
}
