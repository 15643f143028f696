import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import type { Choice } from "./fields";

type Props<T> = {
  label: string;
  tabs: Choice<T>[];
  value: T;
  onChange: (value: T) => void;
  children: ComponentChildren;
};

/** Tabs, and below them the chosen one's content. */
export function Tabs<T extends string>({ label, tabs, value, onChange, children }: Props<T>) {
  const id = useId();
  const chosen = tabs.findIndex((tab) => tab.value === value);

  function moveByKey(event: KeyboardEvent) {
    const target = { ArrowLeft: chosen - 1, ArrowRight: chosen + 1, Home: 0, End: -1 }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    const button = document.getElementById(`${id}-${(target + tabs.length) % tabs.length}`);
    button?.focus();
    button?.click();
  }

  return (
    <div class="stack">
      <div class="tabs" role="tablist" aria-label={label} onKeyDown={moveByKey}>
        {tabs.map((tab, index) => (
          <button
            key={tab.value}
            id={`${id}-${index}`}
            type="button"
            role="tab"
            aria-selected={index === chosen}
            aria-controls={id}
            tabIndex={index === chosen ? 0 : -1}
            onClick={() => onChange(tab.value)}
          >
            {tab.label}
          </button>
        ))}
      </div>
      <div class="stack" id={id} role="tabpanel" aria-labelledby={`${id}-${chosen}`}>
        {children}
      </div>
    </div>
  );
}
