import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { Icon } from "../parts/icon";
import type { DraftChoice } from "../protocol";
import "./suggesting.css";

interface Props {
  label: string;
  value: string;
  placeholder?: string;
  suggestions: readonly DraftChoice[];
  onType(value: string): void;
  onPick(value: string): void;
}

/** A text field with a menu of values. A datalist would hide those that are unlike the present one. */
export function Suggesting({ label, value, placeholder, suggestions, onType, onPick }: Props): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  return (
    <span class="suggesting">
      <input
        ref={input}
        class="field mono"
        aria-label={label}
        autocomplete="off"
        spellcheck={false}
        placeholder={placeholder}
        value={value}
        onInput={(event) => onType(event.currentTarget.value)}
      />
      {suggestions.length > 0 && (
        <span class="suggesting-menu">
          <Icon name="down" />
          <select
            aria-label={`Suggestions for ${label}`}
            onChange={({ currentTarget: menu }) => {
              onPick(menu.value);
              menu.selectedIndex = 0;
              input.current?.focus();
            }}
          >
            <option hidden />
            {suggestions.map(({ value, meaning }) => (
              <option key={value} value={value}>
                {meaning ? `${value}  (${meaning})` : value}
              </option>
            ))}
          </select>
        </span>
      )}
    </span>
  );
}
