import { useState } from "preact/hooks";

/** Overrides the system's theme until the tab closes; nothing is stored. */
export function ThemeSwitch() {
  const [dark, setDark] = useState(matchMedia("(prefers-color-scheme: dark)").matches);
  const label = dark ? "Switch to the light theme" : "Switch to the dark theme";
  function toggle() {
    document.documentElement.dataset.theme = dark ? "light" : "dark";
    setDark(!dark);
  }
  return (
    <button type="button" class="quiet" aria-label={label} title={label} onClick={toggle}>
      <svg width="18" height="18" viewBox="0 0 18 18" aria-hidden="true" display="block">
        <circle cx="9" cy="9" r="7.5" fill="none" stroke="currentColor" stroke-width="1.5" />
        <path d="M9 1.5a7.5 7.5 0 0 1 0 15z" fill="currentColor" />
      </svg>
    </button>
  );
}
