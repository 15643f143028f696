import { effect, signal } from "@preact/signals";

const KEY = "cellsift theme";

/** Some browsers forbid storage, and the choice then lasts until the tab closes. */
function storage(): Storage | null {
  try {
    return localStorage;
  } catch {
    return null;
  }
}

/** Null follows the system. This is the one thing that the page stores. */
const theme = signal(storage()?.getItem(KEY) ?? null);

effect(() => {
  if (theme.value) document.documentElement.dataset.theme = theme.value;
});

export function ThemeSwitch() {
  const dark = theme.value ? theme.value === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const label = dark ? "Switch to the light theme" : "Switch to the dark theme";
  function toggle() {
    theme.value = dark ? "light" : "dark";
    storage()?.setItem(KEY, theme.value);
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
