/** How the results are being looked at. It is saved with a project, and does not carry over to another study. */
import { batch, computed, type Signal, signal } from "@preact/signals";

type Part = { value: Signal<unknown>; initial: unknown };

const parts = signal(new Map<string, Part>());

/**
 * A signal that belongs to the view. `name` is its key in project files, so it must not change, and its values
 * must survive JSON. Call this at the top level of a module.
 */
export function viewSignal<T>(name: string, initial: T): Signal<T> {
  const value = signal(initial);
  parts.value = new Map(parts.peek()).set(name, { value, initial });
  return value;
}

export const view = computed(() =>
  Object.fromEntries([...parts.value].map(([name, { value }]) => [name, value.value])),
);

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** A file may come from another version, so whatever is missing or of another shape takes its initial value. */
function shapedLike(initial: unknown, saved: unknown): unknown {
  if (initial === null) return saved ?? null;
  if (Array.isArray(initial)) return Array.isArray(saved) ? saved : initial;
  if (!isRecord(initial)) return typeof saved === typeof initial ? saved : initial;
  if (!isRecord(saved)) return initial;
  return Object.fromEntries(
    Object.entries(initial).map(([key, value]) => [key, shapedLike(value, saved[key])]),
  );
}

/** Takes a project's view, or with none, starts afresh. */
export function setView(saved: unknown = null) {
  batch(() => {
    for (const [name, { value, initial }] of parts.peek())
      value.value = shapedLike(initial, isRecord(saved) ? saved[name] : undefined);
  });
}
