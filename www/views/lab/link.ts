/** Links such as `#lab/simulate?genes=500`: a section, one of its pages, and settings. */
import { computed } from "@preact/signals";
import type { OptionControl } from "../../generated/OptionControl";
import { route } from "../../state/route";

export const link = computed(() => {
  const [path = "", query] = route.value.split("?");
  const [section = "", page = ""] = path.split("/");
  return { section, page, settings: new URLSearchParams(query) };
});

/** What a link's text means for a control, or undefined if the control could not hold it. */
export function linkedValue(text: string | null, control: OptionControl) {
  if (!text?.trim()) return undefined;
  if (control.kind === "switch") return ["true", "false"].includes(text) ? text === "true" : undefined;
  if (control.kind === "choice") return control.choices.find(({ value }) => value === text)?.value;
  if (control.kind === "text") return undefined;
  const value = Number(text);
  const fits = value >= (control.min ?? 0) && value <= (control.max ?? 2 ** 32 - 1);
  return fits && (!control.whole || Number.isInteger(value)) ? value : undefined;
}

let writing = 0;

/** Goes to a page without adding to the history. */
export function setLink(path: string, settings: object = {}) {
  const query = String(new URLSearchParams(Object.entries(settings).filter(([, value]) => value !== null)));
  route.value = query ? `${path}?${query}` : path;
  // Browsers limit how often the address may change, and a dragged slider would pass that limit.
  const from = location.hash;
  clearTimeout(writing);
  writing = window.setTimeout(() => location.hash === from && writeAddress(), 200);
}

/** Brings the address bar up to date, and returns the address. */
export function writeAddress(): string {
  history.replaceState(null, "", `#${route.value}`);
  return location.href;
}

/** The entries of `values` that differ from `base`. */
export const differences = <T extends object>(values: T, base: T) =>
  Object.fromEntries(
    Object.entries(values).filter(([name, value]) => value !== base[name as keyof T]),
  ) as Partial<T>;
